// The shortcuts that index.html lists.

/** @param {string} id */
function follow(id) {
  const target = document.getElementById(id);
  if (target && !target.hasAttribute('aria-disabled')) target.click();
}

/** @param {number} step */
function moveInRows(step) {
  const rows = [...document.querySelectorAll('a.row')];
  const own = document.activeElement.closest('tr')?.querySelector('a.row');
  (own ? rows[rows.indexOf(own) + step] : rows[0])?.focus();
}

/** False if the key means nothing there. @param {HTMLElement} node @param {string} key */
function moveOnMap(node, key) {
  const map = node.parentElement;
  const width = getComputedStyle(map).gridTemplateColumns.split(' ').length;
  const place = [...map.children].indexOf(node);
  const to = {ArrowLeft: place - 1, ArrowRight: place + 1, ArrowUp: place - width,
              ArrowDown: place + width, Home: 0, End: map.children.length - 1}[key];
  map.children[to]?.focus();
  return to !== undefined;
}

const SHORTCUTS = new Map([
  ...['1', '2', '3', '4'].map(key => [key, () => follow(`tab-${key}`)]),
  ['/', () => document.getElementById('search')?.focus()],
  ['m', () => follow('mine')],
  ['j', () => moveInRows(1)],
  ['k', () => moveInRows(-1)],
  ['n', () => follow('next')],
  ['p', () => follow('previous')],
]);

/** @param {KeyboardEvent} event */
export function takeKey(event) {
  const {target, key} = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.id === 'search' && (key === 'Enter' || key === 'ArrowDown')) {
    (document.querySelector('#map a') ?? document.querySelector('a.row'))?.focus();
  } else if (target.matches('input, select')) {
    return;
  } else if (SHORTCUTS.has(key)) {
    SHORTCUTS.get(key)();
  } else if (target.parentElement?.id !== 'map' || !moveOnMap(target, key)) {
    return;
  }
  event.preventDefault();
}
