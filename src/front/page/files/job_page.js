// One job or array, for the page and for a saved report.
import {addressOf, link} from './address.js';
import {h} from './dom.js';
import {bytes, count, counted, decimal, duration, isKnown, moment, withLocalTimes, wording} from './format.js';
import {requestPanel} from './job_request.js';
import {cutNotice, jobChips, jobTable} from './job_table.js';
import {timelinePanel} from './job_timeline.js';
import {useTiles} from './job_use.js';
import {badge, facts, note, panel, smallTable, toneOf} from './widgets.js';

const MOST_SENTENCES = 8;
const LEFTOVER_KINDS = {shm_segments: 'Shared memory segments', shm_files: 'Files in /dev/shm',
                        posix_queues: 'POSIX message queues'};

/** @param {any} job as /bulkhead/v1/jobs/ID gives it */
export const jobTitle = job => `${job.tasks ? 'Array' : 'Job'} ${job.report.job}`;

/** What `bulkhead why` says. */
function verdict(job) {
  const remarks = [...job.run?.warnings ?? [], ...job.notes];
  const latest = job.attempts?.at(-1);
  const callout = ({state, text}) => h(`p.callout.${toneOf(state)}`, {}, withLocalTimes(text));
  const present = job.story.filter(line => !line.is_earlier);
  const earlier = job.story.filter(line => line.is_earlier);
  return [
    latest?.attempt > job.attempt && h('p.callout.warn', {id: 'superseded'}, 'The job was requeued after this attempt. ',
      link('', {href: addressOf('job', job.report.job)}, `Its latest attempt is ${wording(latest.state).toLowerCase()}.`)),
    h('div.story', {id: 'verdict'}, present.slice(0, MOST_SENTENCES).map(callout),
      present.length > MOST_SENTENCES && note(`bulkhead why ${job.report.job} tells of the other tasks.`)),
    earlier.length > 0 && h('div.callout.quiet', {id: 'earlier'}, earlier.map(({text}) => h('p', {}, withLocalTimes(text)))),
    remarks.length > 0 && h('div.callout.warn', {id: 'remarks'}, remarks.map(text => h('p', {}, text)))];
}

function attemptChips(job) {
  return job.attempts?.length > 1 && h('nav.chips', {id: 'attempts', 'aria-label': 'Attempts'},
    job.attempts.map(({attempt, state}) => link('.chip', {
      href: addressOf('job', job.report.job, {attempt}), 'aria-current': attempt === job.attempt && 'true',
    }, `Attempt ${attempt + 1}`, badge(state))));
}

function cpuTime(microseconds) {
  if (!isKnown(microseconds)) return 'unknown';
  return microseconds < 60e6 ? `${decimal(microseconds / 1e6)} s` : duration(microseconds / 1e6);
}

function stepsPanel({report: {steps}, step_count: all}) {
  return steps.length > 0 && panel('steps', 'Steps',
    smallTable(['Step', 'State', '>Time', '>CPU', '>Memory'], steps.map(step => [
      [step.step, step.name !== step.step && h('bdi.faint', {}, ` ${step.name}`)], badge(step.state),
      duration(step.seconds), cpuTime(step.cpu_microseconds), bytes(step.peak_bytes)])),
    all > steps.length && note(`These are the first ${steps.length} of ${count(all)}; sacct lists all.`));
}

function leftoversPanel({run: {leftovers}, has_ended: hasEnded}) {
  if (!leftovers.length) return hasEnded && panel('leftovers', 'Leftovers', note('None were found.'));
  return panel('leftovers', 'Leftovers',
    smallTable(['Found and removed', '>Count', '>Size'], leftovers.map(left => [
      [LEFTOVER_KINDS[left.kind] ?? wording(left.kind), left.examples && h('code.examples', {}, left.examples)],
      count(left.count), left.bytes ? bytes(left.bytes) : ''])));
}

function guaranteesPanel({run: {guarantees}}) {
  return guarantees.length > 0 && panel('guarantees', 'Guarantees in force',
    h('ul.tags', {}, guarantees.map(name => h('li.tag', {}, name))));
}

function detailsPanel(job) {
  const {run, files} = job;
  const isOneFile = files.output === files.error;
  const code = text => text && h('code.exact', {}, text);
  const nodeLinks = run?.nodes.map((name, i) => [i > 0 && ', ', link('', {href: addressOf('node', name)}, name)]);
  return panel('details', 'Details', facts([
    ['Array', job.array && link('', {href: addressOf('job', job.array)}, job.array)],
    ['Nodes', nodeLinks?.length ? nodeLinks : run?.node_list],
    ['Account', job.account],
    ['QOS', job.qos],
    ['Submitted', moment(job.submit_time)],
    ['Started', run && moment(run.start_time)],
    ['Ended', job.end_time && moment(job.end_time)],
    ['Cause', code(job.cause)],
    ['Exit and signal', run && job.exit],
    ['Depends on', code(job.dependencies)],
    ['Comment', job.comment],
    ['Directory', code(job.directory)],
    ['Input', code(files.input)],
    [isOneFile ? 'Output and errors' : 'Output', code(files.output)],
    ['Errors', !isOneFile && code(files.error)],
    ['Command', code(job.command)]]));
}

function tasksOf({tasks}) {
  const columns = ['id', 'name', 'state', 'reason', 'cpus', 'memory', 'time', 'exit', 'ended'];
  return [jobChips(tasks), cutNotice(tasks), h('div.panel.flush', {id: 'listing'},
                             tasks.total ? jobTable(tasks, columns) : note('No task matches.'))];
}

/** @param {any} job as /bulkhead/v1/jobs/ID gives it */
export function jobPage(job) {
  const tasks = Object.values(job.report.states).reduce((sum, amount) => sum + amount, 0);
  return [
    h('div.heading', {id: 'heading'},
      h('h1', {}, `${jobTitle(job)} `, h('bdi.faint', {}, job.report.name)),
      h('p.about', {}, job.tasks ? h('span', {}, counted(tasks, 'task')) : badge(job.state),
        h('span', {}, job.user), h('span', {}, job.partition))),
    attemptChips(job),
    verdict(job),
    useTiles(job),
    job.tasks && tasksOf(job),
    job.run && timelinePanel(job),
    h('div.columns', {id: 'more'},
      job.run && h('div', {id: 'run'}, leftoversPanel(job), stepsPanel(job), guaranteesPanel(job)),
      h('div', {id: 'submission'}, job.run && detailsPanel(job), requestPanel(job)),
      !job.run && detailsPanel(job))];
}
