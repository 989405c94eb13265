// The page that `bulkhead report --html` writes, whose data is inside it.
import {h, patch, plain} from './dom.js';
import {moment, zoneNote} from './format.js';
import {jobPage, jobTitle} from './job_page.js';
import {drawPlots} from './plots.js';

const reported = JSON.parse(document.getElementById('job').textContent);
document.title = plain(`${jobTitle(reported)} ${reported.report.name}`);
patch(document.querySelector('main'), [
  jobPage(reported),
  h('p.faint', {}, `Reported by Bulkhead on the cluster ${reported.cluster}, ${moment(reported.now)}. `, zoneNote())]);
drawPlots();
