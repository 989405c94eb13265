// Makes elements, and brings the document up to date with them. Nothing here parses markup, so
// users' text stays text.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */

// What would drive, reorder or hide text. The joiners are left, as scripts and emoji need them.
const UNSEEN = /((?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/gu;
const FOCUSABLE = 'a[href], button, input, select, summary';

/** @param {string} character */
function markOf(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, '0');
  return {'\n': '\\n', '\r': '\\r', '\t': '\\t'}[character] ?? `U+${code}`;
}

/** For where no element can stand, as in a title. @param {string} text */
export function plain(text) {
  return text.replace(UNSEEN, character => `<${markOf(character)}>`);
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) {
    for (const item of child) append(parent, item);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    String(child).split(UNSEEN).forEach((piece, i) => {
      if (piece) parent.append(i % 2 ? h('span.mark', {}, markOf(piece)) : piece);
    });
  }
}

/**
 * h('a.quiet', {href}, 'text'). An attribute that is null, undefined or false is left out.
 * @param {string} kind a tag, and classes after dots
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    // The security policy refuses the attribute, and allows the property.
    if (name === 'style') element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? '' : plain(String(value)));
  }
  append(element, children);
  return element;
}

/** @param {HTMLElement} old @param {HTMLElement} fresh */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

/** @param {any} old @param {any} fresh of the same kind */
function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (old.nodeName === 'CANVAS') {
    // Its other attributes belong to the plotting library.
    old.plot = fresh.plot;
    old.setAttribute('aria-label', fresh.getAttribute('aria-label'));
  } else {
    const value = fresh.value;
    copyAttributes(old, fresh);
    patchChildren(old, [...fresh.childNodes]);
    if (old.dataset.parameter && old.value !== value) old.value = value;
  }
}

/** Those with an id are matched by it, and the rest by their place. */
function patchChildren(parent, children) {
  const wanted = new Set(children.map(child => child.id));
  const known = new Map();
  for (const child of [...parent.children]) {
    if (child.id && wanted.has(child.id)) known.set(child.id, child);
    else if (child.id) child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of children) {
    const old = fresh.id ? known.get(fresh.id) : next?.id ? null : next;
    const kept = old?.nodeName === fresh.nodeName ? old : null;
    if (kept) patchNode(kept, fresh);
    if (kept && kept === next) next = next.nextSibling;
    else parent.insertBefore(kept ?? fresh, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

/**
 * Changes only what differs, so that the focus, a selection and the scroll position outlast a
 * refresh. If the focused element goes, the one that takes its place gets the focus.
 * @param {HTMLElement} parent @param {Child} content
 */
export function patch(parent, content) {
  const focused = document.activeElement;
  const place = [...parent.querySelectorAll(FOCUSABLE)].indexOf(focused);
  patchChildren(parent, [...h('div', {}, content).childNodes]);
  if (place < 0 || document.activeElement === focused) return;
  const others = parent.querySelectorAll(FOCUSABLE);
  const heir = focused.isConnected ? focused : focused.id && document.getElementById(focused.id);
  (heir || others[Math.min(place, others.length - 1)] || parent).focus({preventScroll: true});
}
