// Shows the view that the address names, and keeps it up to date.
import {addressWith, currentAddress} from './address.js';
import {Refused, addWhy, ask} from './api.js';
import {h, patch, plain} from './dom.js';
import {zoneNote} from './format.js';
import {bar, signInForm} from './frame.js';
import {jobPage, jobTitle} from './job_page.js';
import {takeKey} from './keys.js';
import {mapView} from './map_view.js';
import {nodeView} from './node_view.js';
import {returnToPlace, showStartOfList} from './places.js';
import {drawPlots} from './plots.js';
import {endedView, queueView} from './queue_view.js';
import {currentToken, dropToken, keepToken, listenToOtherTabs, offerToken, seekToken, signOut} from './token.js';
import {wasteView} from './waste_view.js';

/**
 * @typedef {object} View
 * @property {(address: import('./address.js').Address, signal: AbortSignal) => Promise<any>} load
 * @property {(data: any) => string} title
 * @property {(data: any, caller: {user: string}) => import('./dom.js').Child} render
 */

/** @type {View} */
const jobView = {
  async load({subject, parameters: {why, ...parameters}}, signal) {
    const job = await ask(['jobs', subject], parameters, signal);
    await addWhy(job.tasks, why, signal);
    return job;
  },
  title: jobTitle,
  render: jobPage,
};

const VIEWS = new Map(Object.entries(
  {queue: queueView, ended: endedView, job: jobView, nodes: mapView, node: nodeView, efficiency: wasteView}));
const REFRESH_MS = 3000;
const TYPING_MS = 150;
// A view that is slow to load is loaded less often.
const PAUSE_PER_COST = 10;

const main = document.querySelector('main');
const trouble = document.getElementById('trouble');
let caller = null;
let shownPlace = null;
let shownOffset;
let loading = new AbortController();
let timer = 0;

function stop() {
  loading.abort();
  loading = new AbortController();
  clearTimeout(timer);
}

/** Within one place the focus stays. In a new one it starts over, as on a new page. */
function display(place, title, content) {
  const isNew = place !== shownPlace;
  if (isNew) main.replaceChildren();
  patch(document.getElementById('bar'), bar(caller));
  patch(main, content);
  patch(trouble, '');
  main.removeAttribute('aria-busy');
  document.title = plain([title, caller?.cluster, 'Bulkhead'].filter(Boolean).join(' · '));
  const {offset} = currentAddress().parameters;
  const hasReturned = caller !== null && returnToPlace();
  if (!hasReturned && isNew && shownPlace !== null) {
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  } else if (!hasReturned && offset !== shownOffset) {
    showStartOfList();
  }
  [shownPlace, shownOffset] = [place, offset];
  return drawPlots();
}

function askForToken(complaint = '') {
  stop();
  caller = null;
  display('sign-in', 'Sign in', signInForm(complaint));
  document.getElementById('token').select();
  document.getElementById('token').focus();
}

/** False if asking again would not help. */
function showFailure(error, place) {
  const status = error instanceof Refused ? error.status : 0;
  if (status === 401) {
    dropToken();
    askForToken(`The token was refused: ${error.message}`);
    seekToken();
  } else if (status >= 400 && status < 500 && !(place === shownPlace && document.getElementById('search'))) {
    display(`${place}!`, 'Not shown', h('p.callout.bad', {id: 'refusal'}, error.message));
  } else {
    const cause = status ? error.message : `No answer from the server (${error.message})`;
    patch(trouble, `${cause}. What is shown may be out of date.`);
  }
  return status === 0 || status >= 500;
}

async function refresh() {
  stop();
  if (!currentToken()) return askForToken();
  const {signal} = loading;
  const address = currentAddress();
  const view = VIEWS.get(address.view);
  const place = `${address.view}/${address.subject}`;
  const began = performance.now();
  try {
    if (!caller) {
      caller = await ask(['caller'], {}, signal);
      offerToken();
    }
    if (!view) throw new Refused(404, 'There is no such view.');
    const data = await view.load(address, signal);
    if (signal.aborted) return;
    await display(place, view.title(data), view.render(data, caller));
  } catch (error) {
    if (signal.aborted || !showFailure(error, place)) return;
  }
  const pause = Math.min(10 * REFRESH_MS, PAUSE_PER_COST * (performance.now() - began));
  if (!signal.aborted) timer = setTimeout(() => document.hidden || refresh(), Math.max(REFRESH_MS, pause));
}

function signIn(text) {
  if (keepToken(text)) startOver();
  else askForToken('That is not a token.');
}

/** With another token, or none. */
function startOver() {
  caller = null;
  refresh();
}

function followAddress() {
  main.setAttribute('aria-busy', 'true');
  if (!location.hash.startsWith('#token=')) return refresh();
  const text = new URLSearchParams(location.hash.slice(1)).get('token');
  history.replaceState(history.state, '', location.pathname);
  signIn(text);
}

addEventListener('hashchange', followAddress);
addEventListener('keydown', takeKey);
document.addEventListener('visibilitychange', () => document.hidden || !(caller || currentToken()) || refresh());
addEventListener('submit', event => {
  event.preventDefault();
  signIn(document.getElementById('token').value);
});
addEventListener('click', event => {
  const target = event.target.closest('a, button');
  if (target?.id === 'skip') main.focus();
  if (target?.id === 'sign-out') {
    signOut();
    askForToken();
  }
  // Opening a sentence is not worth an entry in the history.
  if (target?.hasAttribute('data-replaces') && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    location.replace(target.href);
  }
});
addEventListener('input', ({target}) => {
  const address = target.dataset.parameter && addressWith({[target.dataset.parameter]: target.value});
  if (!address) return;
  if (target.id !== 'search') return location.assign(address);
  stop();
  history.replaceState(history.state, '', address);
  timer = setTimeout(refresh, TYPING_MS);
});
listenToOtherTabs(startOver);
patch(document.getElementById('zone'), zoneNote());
if (!currentToken() && !location.hash.startsWith('#token=')) await seekToken();
followAddress();
