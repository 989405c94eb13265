// The requests for data, which carry the token.
import {queryOf} from './address.js';
import {currentToken} from './token.js';

/** The server's answer was no. */
export class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string[]} path its segments, below /bulkhead/v1/
 * @param {Record<string, any>} parameters
 * @param {AbortSignal} [signal]
 */
export async function ask(path, parameters, signal) {
  // These would lead to another route.
  if (path.some(segment => /^\.{0,2}$|\//.test(segment))) throw new Refused(404, 'This address names no job or node.');
  const address = `bulkhead/v1/${path.map(encodeURIComponent).join('/')}${queryOf(parameters)}`;
  const headers = {'X-SLURM-USER-TOKEN': currentToken() ?? ''};
  const response = await fetch(address, {headers, signal});
  if (response.ok) return response.json();
  const error = (await response.json().catch(() => null))?.errors?.[0];
  throw new Refused(response.status, error?.description ?? `The server said ${response.status}`);
}

/**
 * Adds to a page of jobs what `bulkhead why` says of the one that the address names.
 * @param {any} page @param {string | undefined} why @param {AbortSignal} signal
 */
export async function addWhy(page, why, signal) {
  if (!page?.jobs.some(job => job.reason && job.example === why)) return;
  try {
    page.why = (await ask(['jobs', why, 'why'], {}, signal)).story;
  } catch (error) {
    // It has left the queue since it was listed.
    if (!(error instanceof Refused && [404, 409].includes(error.status))) throw error;
  }
}
