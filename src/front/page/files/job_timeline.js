// What a job used over time, against its limits.
import {h} from './dom.js';
import {MEBIBYTE, bytes, decimal, duration, isKnown, percent} from './format.js';
import {plot} from './plots.js';
import {note, panel} from './widgets.js';

/** @param {any} timeline @returns {[number, number][]} each point's start and end, in seconds */
function intervalsOf({points, interval_ms: interval, length_ms: length}) {
  return points.map((_, i) => {
    const end = i === points.length - 1 && length > i * interval ? length : (i + 1) * interval;
    return [i * interval / 1000, end / 1000];
  });
}

/** The greatest of a figure, or null. @param {any} timeline @param {string} figure */
export function peakOf(timeline, figure) {
  const known = (timeline?.points ?? []).map(point => point[figure]).filter(isKnown);
  return known.length ? Math.max(...known) : null;
}

/** Its mean over the time for which it is known, or null. */
export function meanOf(/** @type {any} */ timeline, /** @type {string} */ figure) {
  let [sum, seconds] = [0, 0];
  for (const [i, [start, end]] of (timeline ? intervalsOf(timeline) : []).entries()) {
    if (!isKnown(timeline.points[i][figure])) continue;
    sum += timeline.points[i][figure] * (end - start);
    seconds += end - start;
  }
  return seconds ? sum / seconds : null;
}

function timelinePlots({timeline, memory, cpu, gpu}) {
  // A point stands for its whole interval, so it is drawn from end to end.
  const xs = intervalsOf(timeline).flat();
  const line = (label, colour, figure, unit = 1) => ({label, colour, values: timeline.points.flatMap(
    point => Array(2).fill(isKnown(point[figure]) ? point[figure] / unit : null))});
  const limit = (label, value) => ({label, colour: '--bad', isLimit: true, values: xs.map(() => value)});
  const over = (id, title, yText, least, series, more) =>
    plot({id: `plot-${id}`, title, xs, xText: duration, yText, least, series, ...more});
  return [
    over('memory', 'Memory', bytes, MEBIBYTE, [
      line('Used', '--busy', 'memory_bytes'), line('Page cache', '--second', 'cache_bytes'),
      limit('Limit', timeline.memory_limit_bytes ?? memory.requested_bytes)], {isBinary: true, isTall: true}),
    over('cpu', 'CPUs', decimal, 1, [line('Busy', '--busy', 'cpu_permille', 1000), limit('Held', cpu.cpus)]),
    over('stall', 'Stall', percent, 0.1, [line('Waiting for memory', '--warn', 'stall_permille', 1000)]),
    over('disk', 'I/O', value => `${bytes(value)}/s`, MEBIBYTE, [
      line('Read', '--busy', 'read_bytes_per_second'),
      line('Written', '--second', 'written_bytes_per_second')], {isBinary: true}),
    gpu.gpus > 0 && [
      over('gpu', 'GPUs', decimal, 1, [line('Busy', '--busy', 'gpu_permille', 1000), limit('Held', gpu.gpus)]),
      over('gpu-memory', 'GPU memory', bytes, MEBIBYTE, [line('Used', '--busy', 'gpu_memory_bytes')],
           {isBinary: true})]];
}

/** @param {any} job as /bulkhead/v1/jobs/ID gives it */
export function timelinePanel(job) {
  if (job.report.timeline?.points.length)
    return panel('timeline', 'Timeline', h('div.plots', {}, timelinePlots(job.report)));
  return panel('timeline', 'Timeline', note(
    job.timeline_error ? `It cannot be read: ${job.timeline_error}`
    : job.has_ended    ? 'None was recorded. A very short job, or one whose node was lost, has none.'
                       : 'Its first point is still to come.'));
}
