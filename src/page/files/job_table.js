// A page of jobs, as /bulkhead/v1/jobs gives it.
import {addressOf, addressWith, currentAddress, link} from './address.js';
import {h} from './dom.js';
import {bytes, count, duration, isKnown, moment, recent} from './format.js';
import {badge, chip, meter, pager, shareOf} from './widgets.js';

const NEAR_LIMIT = 0.9;

/** "120 MB / 200 MB" above a bar. */
function useOfLimit(used, limit, textOf) {
  const share = shareOf(used, limit);
  return [
    isKnown(used) ? textOf(used) : h('span.faint', {}, '–'),
    isKnown(limit) && h('span.faint', {}, ` / ${textOf(limit)}`),
    isKnown(share) && meter(share, share >= NEAR_LIMIT)];
}

function idCell(job) {
  const attempt = job.end_time && job.selector === job.label && (job.attempt || job.state === 'REQUEUED');
  const href = addressOf('job', job.selector, attempt ? {attempt: job.attempt} : {});
  return link('.row', {id: `job-${job.id}-${job.attempt}`, href, title: job.label}, job.label);
}

/** A waiting job's reason opens the sentence of `bulkhead why` below it. */
function whereCell(job, page) {
  if (!job.reason) return job.nodes;
  const isOpen = currentAddress().parameters.why === job.selector;
  const href = addressWith({why: isOpen ? '' : job.selector, offset: page.offset || ''});
  return link('.reason', {id: `why-${job.id}`, href, 'aria-expanded': String(isOpen),
                          'data-replaces': true}, job.reason);
}

const timeCell = (time, page) => h('span', {title: moment(time)}, recent(time, page.now));

/**
 * By the names that the server sorts by. A number is first sorted downwards.
 * @type {Record<string, {title: string, cell: (job: any, page: any) => any, isNumber?: boolean}>}
 */
const JOB_COLUMNS = {
  id: {title: 'Job', cell: idCell},
  name: {title: 'Name', cell: job => [
    h('bdi', {title: job.name}, job.name), job.has_leftovers && h('span.tag', {}, 'leftovers')]},
  user: {title: 'User', cell: job => link('.quiet', {href: addressWith({user: job.user})}, job.user)},
  partition: {title: 'Partition', cell: job => job.partition},
  state: {title: 'State', cell: job => badge(job.state)},
  reason: {title: 'Nodes', cell: whereCell},
  cpus: {title: 'CPUs', isNumber: true, cell: job => count(job.cpus)},
  memory: {title: 'Memory', isNumber: true, cell: job => useOfLimit(job.used_bytes, job.memory_bytes, bytes)},
  time: {title: 'Time', isNumber: true,
         cell: job => useOfLimit(job.seconds, job.limit_minutes && 60 * job.limit_minutes, duration)},
  priority: {title: 'Priority', isNumber: true, cell: job => job.priority},
  submitted: {title: 'Submitted', isNumber: true, cell: (job, page) => timeCell(job.submit_time, page)},
  ended: {title: 'Ended', isNumber: true, cell: (job, page) => job.end_time && timeCell(job.end_time, page)},
};

const cellKind = (tag, key) => `${tag}.${key}-cell${JOB_COLUMNS[key].isNumber ? '.number' : ''}`;

function jobHeading(key, page) {
  const {title, isNumber} = JOB_COLUMNS[key];
  const order = {[key]: 'ascending', [`-${key}`]: 'descending'}[page.sort];
  const sort = order === 'ascending' || (!order && isNumber) ? `-${key}` : key;
  return h(cellKind('th', key), {scope: 'col', 'aria-sort': order},
           link('.quiet', {id: `sort-${key}`, href: addressWith({sort})},
                key === 'reason' && page.reasons.length ? 'Nodes or reason' : title));
}

/**
 * @param {any} page with `why`, a sentence, if the address names a job to explain
 * @param {string[]} keys of JOB_COLUMNS
 */
export function jobTable(page, keys) {
  const explained = currentAddress().parameters.why;
  const rows = page.jobs.map(job => [
    h('tr', {id: `row-${job.id}-${job.attempt}`},
      keys.map(key => h(cellKind('td', key), {}, JOB_COLUMNS[key].cell(job, page)))),
    page.why && job.reason && job.selector === explained &&
      h('tr.why', {id: `sentence-${job.id}`}, h('td', {colspan: keys.length}, page.why))]);
  return [
    h('table.jobs', {id: 'jobs'}, h('thead', {}, h('tr', {}, keys.map(key => jobHeading(key, page)))),
      h('tbody', {}, rows)),
    pager(page)];
}

/** The filters by state, reason and user, with how many jobs each would show. */
export function jobChips(page) {
  const {user} = currentAddress().parameters;
  const all = page.states.reduce((sum, state) => sum + state.count, 0);
  const reasons = page.reasons.toSorted((a, b) => b.count - a.count);
  return h('div.chips', {id: 'chips'},
    chip('All', all, {state: '', reason: ''}),
    page.states.map(({name, count}) => chip(badge(name), count, {state: name, reason: ''})),
    reasons.length > 0 && h('span.label', {id: 'reasons'}, 'Waiting for'),
    reasons.map(({name, count}) => chip(name, count, {state: '', reason: name})),
    user && link('.chip', {id: 'chip-user', href: addressWith({user: ''}), 'aria-current': 'true',
                           'aria-label': `Not only the jobs of ${user}`}, `User ${user} ×`));
}

export function cutNotice(/** @type {any} */ page) {
  return page.is_cut && h('p.callout.warn', {id: 'cut'},
                          'There are more jobs than a list can hold, and the newest are left out.');
}
