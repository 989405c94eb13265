// The queue, and the jobs that have ended.
import {addressOf, currentAddress} from './address.js';
import {Refused, ask} from './api.js';
import {h} from './dom.js';
import {cutNotice, jobChips, jobTable} from './job_table.js';
import {USUAL_HOURS, note, partitionChoice, searchBox, spanChoice} from './widgets.js';

const SHARED_COLUMNS = ['id', 'name', 'user', 'partition', 'state', 'reason', 'cpus', 'memory', 'time'];

function nothingFound(whenEmpty) {
  const {hours, sort, why, offset, ...filters} = currentAddress().parameters;
  const id = filters.search?.trim().match(/^\d+(_\d+)?$/)?.[0];
  return note(Object.keys(filters).length ? 'No job here matches. ' : whenEmpty,
              id && h('a.row', {href: addressOf('job', id)}, `Open job ${id}`));
}

function listing(title, page, columns, whenEmpty, span) {
  return [
    h('div.heading', {id: 'heading'}, h('h1', {}, title),
      h('div.controls', {}, searchBox('Search jobs'),
        partitionChoice(page.partitions.map(({name}) => name)), span)),
    jobChips(page),
    cutNotice(page),
    h('div.panel.flush', {id: 'listing'},
      page.total ? jobTable(page, [...SHARED_COLUMNS, ...columns]) : nothingFound(whenEmpty))];
}

/** Null for a job that has left the queue since it was listed. */
async function askWhy(job, signal) {
  try {
    return (await ask(['jobs', job, 'why'], {}, signal)).sentence;
  } catch (error) {
    if (error instanceof Refused && [404, 409].includes(error.status)) return null;
    throw error;
  }
}

/** @type {import('./main.js').View} */
export const queueView = {
  async load({parameters: {why, ...parameters}}, signal) {
    const page = await ask(['jobs'], parameters, signal);
    const isListed = page.jobs.some(job => job.reason && job.selector === why);
    return {...page, why: isListed && await askWhy(why, signal)};
  },
  title: () => 'Queue',
  render: page => listing('Queue', page, ['priority', 'submitted'], 'The queue is empty.'),
};

/** @type {import('./main.js').View} */
export const endedView = {
  load: ({parameters}, signal) => ask(['jobs'], {hours: USUAL_HOURS, ...parameters}, signal),
  title: () => 'Ended jobs',
  render: page => listing('Ended jobs', page, ['ended'], 'No job ended in this span.', spanChoice()),
};
