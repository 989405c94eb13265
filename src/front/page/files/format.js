// Figures as text. One that is not known is "unknown", never zero.

export const MEBIBYTE = 2 ** 20;

const WHOLE = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const SHORT = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3, maximumFractionDigits: 2, roundingPriority: 'lessPrecision'});

/** @param {?number} value */
export const isKnown = value => value !== null && value !== undefined;

/** @param {(value: number) => string} textOf @returns {(value: ?number) => string} */
const orUnknown = textOf => value => (isKnown(value) ? textOf(value) : 'unknown');

const twoDigits = value => String(value).padStart(2, '0');

export const count = orUnknown(value => WHOLE.format(value));
export const decimal = orUnknown(value => (Math.abs(value) < 100 ? SHORT : WHOLE).format(value));
export const percent = orUnknown(share =>
  share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`);

/** In powers of 1,024, as the commands have them. */
export const bytes = orUnknown(value => {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, Math.abs(value))) / 10));
  return `${decimal(value / 1024 ** power)} ${units[power]}`;
});

/** As squeue has it: 5:00, 1:05:00, 2-01:05:00. */
export const duration = orUnknown(value => {
  const [days, hours, minutes, seconds] =
    [value / 86400, value / 3600 % 24, value / 60 % 60, value % 60].map(Math.floor);
  if (days) return `${days}-${[hours, minutes, seconds].map(twoDigits).join(':')}`;
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(seconds)}`;
});

/** In the browser's time zone. @param {number} time in Unix seconds */
export function clock(time) {
  const date = new Date(1000 * time);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(':');
}

/** @param {number} time */
export function day(time) {
  const date = new Date(1000 * time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join('-');
}

/** @param {number} time */
export const moment = time => `${day(time)} ${clock(time)}`;

/** A sentence has its times in UTC, as 2026-03-01T14:05:00Z. @param {string} text */
export const withLocalTimes = text => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, utc =>
  (Number.isNaN(Date.parse(utc)) ? utc : moment(Date.parse(utc) / 1000)));

export const zoneNote = () => `Times are in your browser's zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;

/** The time of day if it is today's, else the day. @param {number} time @param {number} now */
export const recent = (time, now) => (day(time) === day(now) ? clock(time) : day(time));

/** "1 job", "2,000 jobs". @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** "OUT_OF_MEMORY" gives "Out of memory". @param {string} name */
export const wording = name =>
  name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ');
