// What a job asked for.
import {h} from './dom.js';
import {MEBIBYTE, bytes, count, duration, isKnown, moment} from './format.js';
import {facts, panel} from './widgets.js';

const sizeFor = (megabytes, unit) => `${bytes(megabytes * MEBIBYTE)} a ${unit}`;

function memoryRequest({gpu_mb: perGpu, cpu_mb: perCpu, node_mb: perNode}) {
  if (perGpu) return sizeFor(perGpu, 'GPU');
  if (isKnown(perCpu)) return sizeFor(perCpu, 'CPU');
  if (perNode === 0) return 'all of each node';
  return isKnown(perNode) ? sizeFor(perNode, 'node') : 'none reserved';
}

function timeRequest({limit_minutes: limit, least_minutes: least}) {
  return [limit ? duration(60 * limit) : 'none', least && `, or as little as ${duration(60 * least)}`];
}

/** @param {any} job as /bulkhead/v1/jobs/ID gives it */
export function requestPanel({request, tasks, now}) {
  const {nodes, most_nodes: mostNodes, gpus, gpus_per_task: gpusPerTask, gres} = request;
  const code = text => text && h('code', {}, text);
  return panel('request', tasks ? 'Request of each task' : 'Request', facts([
    ['Nodes', `${count(nodes)}${mostNodes > nodes ? ` to ${count(mostNodes)}` : ''}${request.is_exclusive ? ', exclusive' : ''}`],
    ['Tasks', request.tasks > 1 && count(request.tasks)],
    ['CPUs', count(request.cpus)],
    ['Memory', memoryRequest(request)],
    ['Time limit', timeRequest(request).filter(Boolean)],
    ['GPUs', gpus ? count(gpus) : gpusPerTask && `${count(gpusPerTask)} a task`],
    ['Generic resources', gres && [code(gres), gpus || gpusPerTask ? ' or more a node' : ' a node']],
    ['Disk', request.tmp_mb && sizeFor(request.tmp_mb, 'node')],
    ['Licenses', code(request.licenses)],
    ['Features', code(request.constraint)],
    ['Must have', request.required_nodes],
    ['Must not have', request.excluded_nodes],
    ['Reservation', request.reservation],
    ['Not before', request.begin_time > now && moment(request.begin_time)],
    ['Deadline', request.deadline && moment(request.deadline)]]));
}
