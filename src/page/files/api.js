// The token, and the requests that carry it.
import {queryOf} from './address.js';

const TOKEN_KEY = 'bulkhead-token';

/** The server's answer was no. */
export class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

/** Takes what `scontrol token` prints. False if it cannot be a token. @param {string} text */
export function keepToken(text) {
  const token = text.trim().replace(/^SLURM_JWT=/, '');
  if (!/^[\w.=-]{1,8000}$/.test(token)) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  return true;
}

/**
 * @param {string[]} path its segments, below /bulkhead/v1/
 * @param {Record<string, any>} parameters
 * @param {AbortSignal} [signal]
 */
export async function ask(path, parameters, signal) {
  const address = `bulkhead/v1/${path.map(encodeURIComponent).join('/')}${queryOf(parameters)}`;
  const headers = {'X-SLURM-USER-TOKEN': sessionStorage.getItem(TOKEN_KEY) ?? ''};
  const response = await fetch(address, {headers, signal});
  if (response.ok) return response.json();
  const error = (await response.json().catch(() => null))?.errors?.[0];
  throw new Refused(response.status, error?.description ?? `The server said ${response.status}`);
}
