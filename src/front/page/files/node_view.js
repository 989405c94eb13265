// One node: its jobs, and its ledger of kernel memory.
import {addressOf, currentAddress} from './address.js';
import {ask} from './api.js';
import {h} from './dom.js';
import {MEBIBYTE, bytes, clock, counted, day, decimal, moment} from './format.js';
import {jobChips, jobTable} from './job_table.js';
import {allocationTiles, troubleOf} from './map_view.js';
import {plot} from './plots.js';
import {badge, facts, note, panel, smallTable, tile, toneOf} from './widgets.js';

const JOB_COLUMNS = ['id', 'name', 'user', 'partition', 'state', 'cpus', 'memory', 'time'];

function ledgerPlots({history, latest}) {
  const moments = [...history.filter(one => one.time < latest.time), latest];
  if (moments.length < 2) return note('Its history has only just begun.');
  const xs = moments.map(one => one.time);
  const xText = latest.time - xs[0] > 86400 ? time => `${day(time).slice(5)} ${clock(time).slice(0, 5)}` : clock;
  const line = (label, colour, figure) => ({label, colour, values: moments.map(one => one[figure])});
  return h('div.plots', {},
    plot({id: 'plot-kernel', title: 'Kernel memory', xs, xText, yText: bytes, least: MEBIBYTE,
          isBinary: true, isTall: true,
          series: [line('Unreclaimable', '--busy', 'unreclaimable_bytes'),
                   line('Lazy', '--second', 'lazy_bytes'), line('Lost', '--bad', 'lost_bytes')]}),
    plot({id: 'plot-jobs', title: 'Jobs', xs, xText, yText: decimal, least: 3,
          series: [line('Running', '--busy', 'jobs')]}),
    plot({id: 'plot-cgroups', title: 'Cgroups', xs, xText, yText: decimal, least: 3,
          series: [line('Dead', '--second', 'dying_cgroups')]}));
}

/** "12.1" is a later attempt of job 12. Under PrivateData, another user's job has no id. */
function jobOf({job, name}) {
  if (!job) return h('span.faint', {}, 'private');
  const [id, attempt = 0] = job.split('.');
  return [h('a.row', {href: addressOf('job', id, {attempt})}, job), ' ', h('bdi', {}, name)];
}

function lossPanels({caches, suspects}) {
  return caches.length + suspects.length > 0 && h('div.columns', {id: 'loss'},
    panel('suspects', 'Jobs that it grew under', smallTable(['Job', 'User', '>Grew', 'Confidence'],
      suspects.map(one => [jobOf(one), one.user, bytes(one.bytes), one.confidence]))),
    panel('caches', 'Slab caches that grew', smallTable(['Cache', '>Lost'],
      caches.map(one => [h('code', {}, one.name), bytes(one.lost_bytes)]))));
}

function renderNode(node) {
  const {jobs, ledger, readings} = node;
  return [
    h('div.heading', {id: 'heading'}, h('h1', {}, `Node ${node.name}`),
      h('p.about', {}, badge(node.state), h('span', {}, node.partitions))),
    troubleOf(node) && h(`p.callout.${toneOf(node.state) === 'bad' ? 'bad' : 'warn'}`, {id: 'verdict'},
      h('bdi', {}, troubleOf(node)), node.reason_time && h('span.faint', {}, ` since ${moment(node.reason_time)}`)),
    h('div.tiles', {id: 'totals'}, allocationTiles([node]),
      tile('Load', decimal(readings?.load), readings && `${bytes(readings.free_memory_mb * MEBIBYTE)} of memory free`),
      tile('Kernel memory lost', ledger?.latest.lost_bytes === 0 ? 'none' : bytes(ledger?.latest.lost_bytes),
           ledger && `${bytes(ledger.latest.lazy_bytes)} lazy, ${counted(ledger.latest.dying_cgroups, 'dead cgroup')}`)),
    (jobs.states.length > 0 || Object.keys(currentAddress().parameters).length > 0) && jobChips(jobs),
    h('div.panel.flush', {id: 'listing'}, jobs.total ? jobTable(jobs, JOB_COLUMNS) : note('No job to show.')),
    panel('ledger', 'Ledger', ledger ? ledgerPlots(ledger) : note(`It cannot be read: ${node.ledger_error}`)),
    ledger && lossPanels(ledger),
    panel('details', 'Details', facts([
      ['Partitions', node.partitions],
      ['Features', node.features],
      ['Generic resources', node.gres && `${node.gres}, of which in use ${node.gres_in_use}`],
      ['Reservation', node.reservation],
      ['Booted', readings?.boot_time && moment(readings.boot_time)],
      ['Comment', node.comment]]))];
}

/** @type {import('./main.js').View} */
export const nodeView = {
  load: ({subject, parameters}, signal) => ask(['nodes', subject], parameters, signal),
  title: node => `Node ${node.name}`,
  render: renderNode,
};
