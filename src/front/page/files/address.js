// What is shown is all in the address, as in #/queue?state=PENDING, so that links, bookmarks and
// the back button work.
import {h} from './dom.js';

/** @typedef {{view: string, subject: string, parameters: Record<string, string>}} Address */

/** A saved report has nowhere to link to. */
export const isStandalone = document.body.classList.contains('standalone');

/** @returns {Address} */
export function currentAddress() {
  const [, view, subject, query] = location.hash.match(/^(?:#\/?)?([^/?]*)\/?([^?]*)\??(.*)/s);
  const parameters = Object.fromEntries(new URLSearchParams(query));
  try {
    return {view: view || 'queue', subject: decodeURIComponent(subject), parameters};
  } catch {
    return {view, subject, parameters};
  }
}

/** Leaves out those that are empty. @param {Record<string, any>} parameters */
export function queryOf(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? '') !== '');
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

/** @param {string} view @param {string | number} subject @param {Record<string, any>} parameters */
export function addressOf(view, subject = '', parameters = {}) {
  return `#/${view}${subject === '' ? '' : '/'}${encodeURIComponent(subject)}${queryOf(parameters)}`;
}

/** This view's first page, with other parameters. @param {Record<string, any>} changes */
export function addressWith(changes) {
  const {view, subject, parameters} = currentAddress();
  return addressOf(view, subject, {...parameters, offset: '', ...changes});
}

/** As h(). @param {string} classes as in ".quiet" @param {Record<string, any>} attributes */
export function link(classes, attributes, ...children) {
  return isStandalone ? h(`span${classes}`, {}, children) : h(`a${classes}`, attributes, children);
}
