// A page of jobs, as /bulkhead/v1/jobs gives it.
import {addressOf, addressWith, currentAddress, link} from './address.js';
import {h} from './dom.js';
import {bytes, count, duration, isKnown, moment, recent, withLocalTimes, wording} from './format.js';
import {badge, chip, meter, pager, shareOf, withChosen} from './widgets.js';

const NEAR_LIMIT = 0.9;

/** "120 MB / 200 MB" above a bar. */
function useOfLimit(used, limit, textOf) {
  const share = shareOf(used, limit);
  return [
    isKnown(used) ? textOf(used) : h('span.faint', {}, '–'),
    isKnown(limit) && h('span.faint', {}, ` / ${textOf(limit)}`),
    isKnown(share) && meter(share, share >= NEAR_LIMIT)];
}

/** An ended row is one attempt, which another may have followed. */
function idCell(job) {
  const isAttempt = job.end_time && job.selector === job.example;
  const href = addressOf('job', job.selector, isAttempt ? {attempt: job.attempt} : {});
  return link('.row', {id: `job-${job.id}-${job.attempt}`, href}, job.label);
}

/** A waiting job's reason opens the sentence of `bulkhead why` below it. */
function whereCell(job, page) {
  if (!job.reason) return h('span', {title: job.nodes}, job.nodes);
  const isOpen = currentAddress().parameters.why === job.example;
  const href = addressWith({why: isOpen ? '' : job.example, offset: page.offset || ''});
  return link('.reason', {id: `why-${job.id}`, href, 'aria-expanded': String(isOpen),
                          'data-replaces': true}, job.reason);
}

/** As sacct has it: the exit code, and the signal. */
function exitCell({exit_code: code, signal}) {
  return isKnown(code) && h(code || signal ? 'span' : 'span.faint', {title: 'Exit code and signal'}, `${code}:${signal}`);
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
  exit: {title: 'Exit', isNumber: true, cell: exitCell},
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
 * @param {any} page with `why`, some sentences, if the address names a job to explain
 * @param {string[]} keys of JOB_COLUMNS
 */
export function jobTable(page, keys) {
  const explained = currentAddress().parameters.why;
  const rows = page.jobs.map(job => [
    h('tr', {id: `row-${job.id}-${job.attempt}`},
      keys.map(key => h(cellKind('td', key), {}, JOB_COLUMNS[key].cell(job, page)))),
    page.why && job.reason && job.example === explained &&
      h('tr.why', {id: `sentence-${job.id}`}, h('td', {colspan: keys.length},
        page.why.map(({text}) => h('p', {}, withLocalTimes(text)))))]);
  return [
    h(keys.includes('exit') ? 'table.jobs.with-exit' : 'table.jobs', {id: 'jobs'}, h('thead', {}, h('tr', {}, keys.map(key => jobHeading(key, page)))),
      h('tbody', {}, rows)),
    pager(page)];
}

/**
 * The filters by state and reason, with how many jobs each would show.
 * @param {any} page @param {string[]} others filters that the view has no control for
 */
export function jobChips(page, others = ['user', 'partition', 'search']) {
  const {parameters} = currentAddress();
  const [state, reason] = [parameters.state?.toUpperCase(), parameters.reason];
  const all = page.states.reduce((sum, one) => sum + one.count, 0);
  const reasons = withChosen(page.reasons.toSorted((a, b) => b.count - a.count), reason);
  return h('div.chips', {id: 'chips'},
    chip('All', all, {state: '', reason: ''}, !state && !reason),
    withChosen(page.states, state).map(({name, count}) =>
      chip(badge(name), count, {state: name, reason: ''}, name === state)),
    reasons.length > 0 && h('span.label', {id: 'reasons'}, 'Waiting for'),
    reasons.map(({name, count}) => chip(name, count, {state: '', reason: name}, name === reason)),
    others.filter(name => parameters[name]).map(name => link('.chip', {
      id: `chip-${name}`, href: addressWith({[name]: ''}), 'aria-current': 'true',
      'aria-label': `Remove the filter by ${name}, ${parameters[name]}`,
    }, `${wording(name)} ${parameters[name]} ×`)));
}

export function cutNotice(/** @type {any} */ page) {
  return page.is_cut && h('p.callout.warn', {id: 'cut'},
                          'There are more jobs than a list can hold, and the newest are left out.');
}
