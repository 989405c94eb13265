// The queue, and the jobs that have ended.
import {addressOf, addressWith, currentAddress} from './address.js';
import {addWhy, ask} from './api.js';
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

function myJobsSwitch({user}) {
  const isOn = currentAddress().parameters.user === user;
  return h('a.button', {id: 'mine', href: addressWith({user: isOn ? '' : user}), 'aria-current': isOn && 'true'},
           'My jobs');
}

function listing(title, page, caller, columns, whenEmpty, span) {
  return [
    h('div.heading', {id: 'heading'}, h('h1', {}, title),
      h('div.controls', {}, searchBox('Search jobs'),
        partitionChoice(page.partitions.map(({name}) => name)), span, myJobsSwitch(caller))),
    jobChips(page, ['user']),
    cutNotice(page),
    h('div.panel.flush', {id: 'listing'},
      page.total ? jobTable(page, [...SHARED_COLUMNS, ...columns]) : nothingFound(whenEmpty))];
}

/** @type {import('./main.js').View} */
export const queueView = {
  async load({parameters: {why, ...parameters}}, signal) {
    const page = await ask(['jobs'], parameters, signal);
    await addWhy(page, why, signal);
    return page;
  },
  title: () => 'Queue',
  render: (page, caller) => listing('Queue', page, caller, ['priority', 'submitted'], 'The queue is empty.'),
};

/** @type {import('./main.js').View} */
export const endedView = {
  load: ({parameters}, signal) => ask(['jobs'], {hours: USUAL_HOURS, ...parameters}, signal),
  title: () => 'Ended jobs',
  render: (page, caller) =>
    listing('Ended jobs', page, caller, ['exit', 'ended'], 'No job ended in this span.', spanChoice()),
};
