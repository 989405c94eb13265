// The pieces that several views are made of.
import {addressWith, currentAddress, isStandalone, link} from './address.js';
import {h, plain} from './dom.js';
import {count, isKnown, wording} from './format.js';

/** @typedef {import('./dom.js').Child} Child */

// Each has a shape of its own, as well as a colour.
const TONES = {
  busy: ['RUNNING', 'COMPLETING', 'allocated', 'completing'],
  part: ['mixed'],
  good: ['COMPLETED'],
  quiet: ['PENDING', 'idle'],
  warn: ['CANCELLED', 'REQUEUED', 'SUSPENDED', 'PREEMPTED', 'drained', 'draining', 'reserved', 'maint'],
};

/** @param {string} state of a job or a node */
export const toneOf = state => Object.keys(TONES).find(tone => TONES[tone].includes(state)) ?? 'bad';

/** @param {string} state */
export const badge = state => h(`span.badge.${toneOf(state)}`, {}, h('i.shape'), wording(state));

/** A bar; an empty track would say zero, so there is none if the share is unknown. */
export function meter(/** @type {?number} */ share, isAlarming = false) {
  if (!isKnown(share)) return h('span.meter.absent');
  const width = `width: ${Math.min(100, 100 * share).toFixed(1)}%`;
  return h(`span.meter${isAlarming ? '.alarm' : ''}`, {}, h('i', {style: width}));
}

/** @param {?number} used @param {?number} given */
export const shareOf = (used, given) => (isKnown(used) && given ? used / given : null);

/** @param {string} label @param {Child} figure @param {Child} remark @param {Child} [bar] */
export function tile(label, figure, remark, bar) {
  return h('div.tile', {}, h('span.label', {}, label), h('strong', {}, figure), bar,
           h('span.faint', {}, remark));
}

/** @param {string} id @param {string} title @param {...Child} content */
export const panel = (id, title, ...content) =>
  h('section.panel', {id}, h('h2', {}, title), content);

/** @param {...Child} content */
export const note = (...content) => h('p.note', {}, content);

/** Leaves out those without a value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h('dl.facts', {}, pairs.filter(([, value]) => value)
    .map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

/** @param {string[]} titles a number's begins with ">" @param {Child[][]} rows */
export function smallTable(titles, rows) {
  const side = i => (titles[i].startsWith('>') ? '.number' : '');
  return h('table.small', {},
    h('thead', {}, h('tr', {}, titles.map((title, i) =>
      h(`th${side(i)}`, {scope: 'col'}, title.replace('>', ''))))),
    h('tbody', {}, rows.map(cells =>
      h('tr', {}, cells.map((cell, i) => h(`td${side(i)}`, {}, cell))))));
}

/**
 * A link that filters the view, and is marked while its filter is in force.
 * @param {Child} label @param {?number} amount @param {Record<string, string>} changes
 * @param {boolean} isChosen
 */
export function chip(label, amount, changes, isChosen) {
  const id = `chip-${Object.values(changes).map(encodeURIComponent).join('-')}`;
  return link('.chip', {id, href: addressWith(changes), 'aria-current': isChosen && 'true'},
              label, isKnown(amount) && h('b', {}, count(amount)));
}

/**
 * A filter in force keeps its chip when nothing passes it any more.
 * @param {{name: string, count: number}[]} tally @param {string | undefined} chosen
 */
export const withChosen = (tally, chosen) =>
  (!chosen || tally.some(({name}) => name === chosen) ? tally : [...tally, {name: chosen, count: 0}]);

/** @param {string} label */
export function searchBox(label) {
  const box = h('input', {id: 'search', type: 'search', 'data-parameter': 'search', maxlength: 200,
                          placeholder: label, 'aria-label': label, autocomplete: 'off'});
  box.value = currentAddress().parameters.search ?? '';
  return box;
}

/** @param {string} parameter @param {string} label @param {[string, string][]} options value, text */
export function choice(parameter, label, options) {
  const value = currentAddress().parameters[parameter] ?? '';
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  const list = h('select', {id: parameter, 'data-parameter': parameter, 'aria-label': label},
                 all.map(([known, text]) => h('option', {value: known}, plain(text))));
  list.value = value;
  return list;
}

export const USUAL_HOURS = 24;

export const spanChoice = () => choice('hours', 'Span of time', [
  ['1', 'Last hour'], ['', 'Last 24 hours'], ['168', 'Last 7 days'], ['720', 'Last 30 days']]);

/** @param {string[]} names */
export const partitionChoice = names =>
  choice('partition', 'Partition', [['', 'All partitions'], ...names.map(name => [name, name])]);

/** @param {{total: number, offset: number, limit: number}} page */
export function pager({total, offset, limit}) {
  if (total <= limit && offset === 0) return null;
  const last = Math.floor((total - 1) / limit) * limit;
  // One that leads nowhere is still a link, so that it keeps the focus.
  const turn = (id, text, to) => link('.button', {
    id, href: addressWith({offset: to || ''}), 'aria-disabled': to === offset && 'true'}, text);
  return h('nav.pager', {id: 'pager', 'aria-label': 'Pages'},
    h('span.faint', {}, `${count(offset + 1)}–${count(Math.min(total, offset + limit))} of ${count(total)}`),
    !isStandalone && [
      turn('first', 'First', 0), turn('previous', 'Previous', Math.max(0, offset - limit)),
      turn('next', 'Next', Math.max(offset, Math.min(last, offset + limit))), turn('last', 'Last', last)]);
}
