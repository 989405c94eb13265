// What a job or an array used of what it was given.
import {h} from './dom.js';
import {bytes, counted, duration, isKnown, percent} from './format.js';
import {meanOf, peakOf} from './job_timeline.js';
import {meter, shareOf, tile} from './widgets.js';

/** Of an array, the least and the most. */
function spreadText({least, most}, textOf) {
  return textOf(least) === textOf(most) ? textOf(most) : `${textOf(least)} – ${textOf(most)}`;
}

/** @param {any} job as /bulkhead/v1/jobs/ID gives it */
export function useTiles(job) {
  const {memory, time, cpu, gpu, timeline, suggested} = job.report;
  if (!isKnown(time.seconds.most)) return null;
  // The record has only the steps that are over, so a running job's figures are its timeline's.
  const isLive = !job.has_ended && !job.tasks;
  const livePeak = peakOf(timeline, 'memory_bytes') ?? memory.peak_bytes.most;
  const peak = isLive ? {least: livePeak, most: livePeak} : memory.peak_bytes;
  const limit = timeline?.memory_limit_bytes ?? memory.requested_bytes;
  const memoryShare = shareOf(peak.most, limit);
  const busyTile = (label, figure, held, recorded) => {
    const share = isLive ? shareOf(meanOf(timeline, figure), 1000 * held) : recorded;
    return tile(`${label} use`, percent(share), `of ${counted(held, label)}`, meter(share));
  };
  const ofLimit = (share, text) => `${isKnown(share) ? percent(share) : ''} of ${text}`;
  return h('div.tiles', {id: 'use'},
    tile('Peak memory', spreadText(peak, bytes),
         limit ? ofLimit(memoryShare, bytes(limit)) : 'no limit', meter(memoryShare, memoryShare >= 0.9)),
    tile('Time', spreadText(time.seconds, duration),
         time.limit_minutes ? ofLimit(time.share, duration(60 * time.limit_minutes)) : 'no limit',
         meter(time.share, time.share >= 0.9)),
    busyTile('CPU', 'cpu_permille', cpu.cpus, cpu.share),
    gpu.gpus > 0 && busyTile('GPU', 'gpu_permille', gpu.gpus, gpu.share),
    !isLive && h('div.tile', {id: 'suggestion'}, h('span.label', {}, job.has_ended ? 'Next time, ask for' : 'Enough so far'),
      suggested.options.length
        ? h('code', {}, suggested.options.map((option, i) => [i > 0 && ' ', h('span', {}, option)]))
        : h('span.faint', {}, 'Only a run to its end, or to a limit, shows what is enough.')));
}
