// The token. It is kept only by open tabs, which pass it to each other: there is no cookie that
// another site's request could ride on, and nothing is left for the computer's next user.

const TOKEN_KEY = 'bulkhead-token';
// The time of the last sign-out. A tab that missed one, being closed or elsewhere, sees it differ.
const SIGN_OUT_KEY = 'bulkhead-sign-out';
const ANSWER_MS = 250;

// Below a proxy's prefix, other applications may share the origin, and would hear the channel.
const otherTabs = location.pathname === '/' ? new BroadcastChannel(TOKEN_KEY) : null;
const refusedTokens = new Set();
const lastSignOut = () => localStorage.getItem(SIGN_OUT_KEY + location.pathname) ?? '';

function forgetToken() {
  sessionStorage.removeItem(TOKEN_KEY);
  sessionStorage.removeItem(SIGN_OUT_KEY);
}

/** @returns {?string} */
export function currentToken() {
  if ((sessionStorage.getItem(SIGN_OUT_KEY) ?? '') !== lastSignOut()) forgetToken();
  return sessionStorage.getItem(TOKEN_KEY);
}

/** Takes what `scontrol token` prints. False if it cannot be a token. @param {string} text */
export function keepToken(text) {
  const token = text.trim().replace(/^SLURM_JWT=/, '');
  if (!/^[\w.=-]{1,8000}$/.test(token)) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  sessionStorage.setItem(SIGN_OUT_KEY, lastSignOut());
  return true;
}

/** To the tabs that have none. */
export function offerToken() {
  const token = currentToken();
  if (token) otherTabs?.postMessage({token, signOut: lastSignOut()});
}

/** Asks the other tabs, and gives them a moment. A later answer counts too. */
export function seekToken() {
  otherTabs?.postMessage({});
  return new Promise(resolve => setTimeout(resolve, otherTabs ? ANSWER_MS : 0));
}

/** The server has refused it, so no other tab's copy is of use either. */
export function dropToken() {
  refusedTokens.add(currentToken());
  forgetToken();
}

/** In every tab. */
export function signOut() {
  localStorage.setItem(SIGN_OUT_KEY + location.pathname, String(Date.now()));
  forgetToken();
}

/** @param {() => void} changed when another tab has given this one a token, or has signed out */
export function listenToOtherTabs(changed) {
  addEventListener('storage', () => currentToken() || changed());
  otherTabs?.addEventListener('message', ({data: {token, signOut: stamp}}) => {
    if (!token) return offerToken();
    if (currentToken() || refusedTokens.has(token) || stamp !== lastSignOut()) return;
    if (keepToken(token)) changed();
  });
}
