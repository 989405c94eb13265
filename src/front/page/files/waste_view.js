// Who asks for far more than they use.
import {addressOf, addressWith, currentAddress} from './address.js';
import {ask} from './api.js';
import {h} from './dom.js';
import {count, counted, decimal, isKnown, percent} from './format.js';
import {meter, note, shareOf, spanChoice, tile} from './widgets.js';

const FAR_TOO_LITTLE = 0.25;

// The server counts in byte-seconds, CPU-seconds, seconds and GPU-seconds.
const KINDS = {
  memory: {title: 'Memory', prefix: 'GB-', size: 2 ** 30},
  cpu: {title: 'CPU', prefix: 'CPU-', size: 1},
  time: {title: 'Time limit', prefix: '', size: 1},
  gpu: {title: 'GPU', prefix: 'GPU-', size: 1},
};

function unusedText(kind, {held, used}) {
  const minutes = (held - used) / KINDS[kind].size / 60;
  const [amount, unit] = minutes < 60 ? [minutes, 'minutes'] : [minutes / 60, 'hours'];
  return `${decimal(amount)} ${KINDS[kind].prefix}${unit} unused`;
}

function describeWaste(kind, waste) {
  const share = shareOf(waste.used, waste.held);
  const unmeasured = waste.unmeasured_jobs > 0 && `${counted(waste.unmeasured_jobs, 'job')} not measured`;
  return {
    figure: isKnown(share) ? `${percent(share)} used` : unmeasured ? 'unknown' : '–',
    bar: meter(share, share < FAR_TOO_LITTLE),
    remark: [isKnown(share) && unusedText(kind, waste), unmeasured].filter(Boolean).join('; '),
  };
}

function wasteCell(kind, waste) {
  const {figure, bar, remark} = describeWaste(kind, waste);
  const {worst} = waste;
  return h('td', {'data-title': KINDS[kind].title}, h('strong', {}, figure), bar, h('span.faint', {}, remark),
    worst && h('span.worst', {}, h('span.faint', {}, 'most by '),
      h('a', {href: addressOf('job', worst.label, {attempt: worst.attempt})}, `${worst.label} `, h('bdi', {}, worst.name))));
}

function wasteTable({users, sort}, kinds) {
  const {hours} = currentAddress().parameters;
  return h('table.waste', {id: 'waste'},
    h('thead', {}, h('tr', {}, h('th', {scope: 'col'}, 'User'), kinds.map(kind =>
      h('th', {scope: 'col', 'aria-sort': kind === sort && 'descending'},
        h('a.quiet', {id: `sort-${kind}`, href: addressWith({sort: kind})}, KINDS[kind].title))))),
    h('tbody', {}, users.map(row => h('tr', {id: `user-${row.user}`},
      h('td', {}, h('a.row', {href: addressOf('ended', '', {user: row.user, hours})}, row.user),
        h('span.faint', {}, counted(row.jobs, 'job'))),
      kinds.map(kind => wasteCell(kind, row[kind]))))));
}

function renderWaste(data) {
  const {everyone, users} = data;
  const kinds = Object.keys(KINDS).filter(kind => kind !== 'gpu' || everyone.gpu.jobs + everyone.gpu.unmeasured_jobs);
  return [
    h('div.heading', {id: 'heading'}, h('h1', {}, 'Asked for, and used'), h('div.controls', {}, spanChoice())),
    data.is_cut && h('p.callout.warn', {id: 'cut'}, 'The span has too many jobs, and the newest are left out.'),
    h('div.tiles', {id: 'totals'}, kinds.map(kind => {
      const {figure, bar, remark} = describeWaste(kind, everyone[kind]);
      return tile(KINDS[kind].title, figure, remark, bar);
    })),
    h('div.panel.flush', {id: 'listing'},
      users.length ? wasteTable(data, kinds) : note('No job that ran has ended in this span.')),
    h('p.faint', {}, `Over the ${counted(everyone.jobs, 'job')} that ended in this span, weighted by size and length. `,
      'Memory is the peak, without page cache. What was not measured counts as neither asked for nor used. ',
      data.user_count > users.length && `These are the first ${users.length} of ${count(data.user_count)} users.`)];
}

/** @type {import('./main.js').View} */
export const wasteView = {
  load: ({parameters}, signal) => ask(['waste'], parameters, signal),
  title: () => 'Efficiency',
  render: renderWaste,
};
