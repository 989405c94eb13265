// The map of all nodes: cards for a few, and small squares for many.
import {addressOf, currentAddress} from './address.js';
import {ask} from './api.js';
import {h} from './dom.js';
import {MEBIBYTE, bytes, count, percent} from './format.js';
import {badge, chip, meter, note, panel, partitionChoice, searchBox, shareOf, smallTable, tile, toneOf, withChosen} from './widgets.js';

const MOST_CARDS = 96;
const MOST_TROUBLES = 50;

const megabytes = amount => bytes(amount * MEBIBYTE);

/** What is wrong with it, or "". @param {any} node */
export function troubleOf(node) {
  const silence = node.is_silent && 'Not responding';
  const withheld = node.withheld_mb && `${megabytes(node.withheld_mb)} withheld from jobs`;
  return [...new Set([node.reason, silence, withheld])].filter(Boolean).join('; ');
}

/** How much of their CPUs and memory is allocated. @param {any[]} nodes */
export function allocationTiles(nodes) {
  const sum = figure => nodes.reduce((total, node) => total + node[figure], 0);
  const part = (label, used, all, textOf) => tile(
    label, textOf(used), `${all ? percent(used / all) : ''} of ${textOf(all)}`, meter(shareOf(used, all)));
  return [part('CPUs allocated', sum('allocated_cpus'), sum('cpus'), count),
          part('Memory allocated', sum('allocated_mb'), sum('memory_mb'), megabytes)];
}

// The map is one stop for the tab key, and the arrow keys move within it.
const placeOf = (node, i) =>
  ({id: `node-${node.name}`, href: addressOf('node', node.name), tabindex: i === 0 ? 0 : -1});

function card(node, i) {
  const line = (label, text, share) => h('span.line', {}, h('span.faint', {}, label), text, meter(share));
  const memory = node.allocated_mb / node.memory_mb;
  return h(`a.card.${toneOf(node.state)}`, placeOf(node, i),
    h('span.line', {}, h('strong', {}, node.name), badge(node.state)),
    line('CPUs', `${node.allocated_cpus} of ${node.cpus}`, node.allocated_cpus / node.cpus),
    line('Memory', `${percent(memory)} of ${megabytes(node.memory_mb)}`, memory));
}

function square(node, i) {
  const label = `${node.name}: ${node.state}, ${node.allocated_cpus} of ${node.cpus} CPUs`;
  return h(`a.shape.${toneOf(node.state)}`, {...placeOf(node, i), 'aria-label': label});
}

function troublesPanel(nodes) {
  const troubled = nodes.filter(node => node.reason || node.withheld_mb);
  return troubled.length > 0 && panel('troubles', 'Nodes that need attention',
    smallTable(['Node', 'State', 'Reason'], troubled.slice(0, MOST_TROUBLES).map(node => [
      h('a.row', {href: addressOf('node', node.name)}, node.name), badge(node.state), troubleOf(node)])),
    troubled.length > MOST_TROUBLES &&
      note(`These are the first ${MOST_TROUBLES} of ${count(troubled.length)}. A search finds the others.`));
}

function renderMap({nodes}) {
  const {search = '', partition, state} = currentAddress().parameters;
  const words = search.trim().toLowerCase();
  const found = nodes.filter(node => (!partition || node.partitions.split(',').includes(partition)) &&
                                     `${node.name} ${node.reason ?? ''}`.toLowerCase().includes(words));
  const states = new Map();
  for (const node of found) states.set(node.state, (states.get(node.state) ?? 0) + 1);
  const shown = found.filter(node => !state || node.state === state);
  const partitions = [...new Set(nodes.flatMap(node => node.partitions.split(',')))].filter(Boolean);
  const inService = found.filter(node => !node.reason).length;
  const isDense = shown.length > MOST_CARDS;
  return [
    h('div.heading', {id: 'heading'}, h('h1', {}, 'Nodes'),
      h('div.controls', {}, searchBox('Search nodes'), partitionChoice(partitions))),
    h('div.tiles', {id: 'totals'},
      tile('Nodes in service', count(inService), `of ${count(found.length)}`,
           meter(shareOf(inService, found.length))),
      allocationTiles(found)),
    h('div.chips', {id: 'chips'}, chip('All', found.length, {state: ''}, !state),
      withChosen([...states].sort().map(([name, count]) => ({name, count})), state)
        .map(one => chip(badge(one.name), one.count, {state: one.name}, one.name === state))),
    shown.length
      ? h(isDense ? 'nav.map.dense.panel' : 'nav.map', {id: 'map', 'aria-label': 'Node map'},
          shown.map(isDense ? square : card))
      : note(nodes.length ? 'No node matches.' : 'There are no nodes that you may see.'),
    troublesPanel(shown)];
}

/** @type {import('./main.js').View} */
export const mapView = {
  load: (_, signal) => ask(['nodes'], {}, signal),
  title: () => 'Nodes',
  render: renderMap,
};
