// Line plots, by Chart.js. A view makes a plot(), and drawPlots() draws it once it is in place.
import {h} from './dom.js';
import {isKnown} from './format.js';

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} colour a variable of theme.css
 * @property {(?number)[]} values one for each x; null leaves a gap
 * @property {boolean} [isLimit]
 *
 * @typedef {object} Plot
 * @property {string} id
 * @property {string} title
 * @property {number[]} xs in seconds
 * @property {Series[]} series
 * @property {(x: number) => string} xText
 * @property {(y: number) => string} yText
 * @property {number} least what the y axis shows, however low the values are
 * @property {boolean} [isBinary] its steps are powers of two
 * @property {boolean} [isTall]
 */

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

/** @type {Map<HTMLCanvasElement, any>} */
const charts = new Map();

const highest = series => Math.max(...series.values.filter(isKnown));

/** Series of which nothing is known are left out. @param {Plot} wanted */
export function plot(wanted) {
  const {id, title, yText} = wanted;
  const series = wanted.series.filter(one => one.values.some(isKnown));
  const caption = (...content) => h('figcaption', {}, h('h3', {}, title), content);
  if (series.every(one => one.isLimit))
    return h('figure.plot', {id}, caption(), h('p.frame.unmeasured', {}, 'Not measured'));
  const summary = one => `${one.isLimit ? '' : 'peak '}${yText(highest(one))}`;
  const canvas = h('canvas', {
    role: 'img', 'aria-label': `${title}: ${series.map(one => `${one.label} ${summary(one)}`).join(', ')}`});
  canvas.plot = {...wanted, series};
  return h(`figure.plot${wanted.isTall ? '.tall' : ''}`, {id},
    caption(series.map(one => h('span.legend', {},
      h(one.isLimit ? 'i.dashed' : 'i', {style: `color: var(${one.colour})`}), one.label,
      h('span.faint', {}, ` ${summary(one)}`)))),
    h('div.frame', {}, canvas));
}

/** @param {Plot} wanted */
function heightScale(wanted) {
  const top = 1.04 * Math.max(wanted.least, ...wanted.series.map(highest));
  const rough = top / (wanted.isTall ? 6 : 4);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = wanted.isBinary ? 2 ** Math.ceil(Math.log2(rough))
                               : decade * [1, 2, 2.5, 5, 10].find(factor => factor * decade >= rough);
  return {top, step};
}

/** Ticks at the multiples of a step, whatever the axis begins and ends with. */
const ticksEvery = step => axis => {
  axis.ticks = [];
  for (let i = Math.ceil(axis.min / step); i * step <= axis.max; i++) axis.ticks.push({value: i * step});
};

/** @param {Plot} wanted @param {number} width */
function chartSettings(wanted, width) {
  const style = getComputedStyle(document.body);
  const colour = name => style.getPropertyValue(name).trim();
  const [first, last] = [wanted.xs[0], wanted.xs.at(-1)];
  const rough = (last - first) / Math.max(2, width / 90);
  const timeStep = TIME_STEPS.find(step => step >= rough) ?? 86400 * Math.ceil(rough / 86400);
  const {top, step} = heightScale(wanted);
  const axis = (textOf, every) => ({
    type: 'linear',
    afterBuildTicks: ticksEvery(every),
    grid: {color: colour('--rule'), drawBorder: false, tickLength: 6},
    ticks: {color: colour('--faint'), font: {family: style.fontFamily, size: 11}, maxRotation: 0,
            callback: value => textOf(value)}});
  const datasets = wanted.series.map(one => ({
    label: one.label,
    data: one.values.map((y, i) => ({x: wanted.xs[i], y})),
    borderColor: colour(one.colour),
    backgroundColor: `${colour(one.colour)}22`,
    fill: !one.isLimit,
    borderDash: one.isLimit ? [6, 4] : [],
    borderWidth: 1.5,
    pointRadius: 0}));
  const callbacks = {
    title: items => wanted.xText(items[0].parsed.x),
    label: item => ` ${item.dataset.label}: ${wanted.yText(item.raw.y)}`};
  return {
    data: {datasets},
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: {mode: 'index', intersect: false},
      plugins: {legend: {display: false}, tooltip: {callbacks}},
      scales: {x: {...axis(wanted.xText, timeStep), min: first, max: last},
               y: {...axis(wanted.yText, step), min: 0, max: top}}}};
}

export async function drawPlots() {
  for (const [canvas, chart] of charts) {
    if (canvas.isConnected) continue;
    chart.destroy();
    charts.delete(canvas);
  }
  // The library is most of the page's bytes, and the first views need none of it.
  if (document.querySelector('canvas') && !globalThis.Chart) await import('./chart.min.js');
  for (const canvas of document.querySelectorAll('canvas')) {
    const settings = chartSettings(canvas.plot, canvas.parentElement.clientWidth);
    if (charts.has(canvas)) Object.assign(charts.get(canvas), settings).update();
    else charts.set(canvas, new globalThis.Chart(canvas, {type: 'line', ...settings}));
  }
}

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawPlots);
