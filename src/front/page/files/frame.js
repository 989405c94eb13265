// What surrounds the views: the bar above them, and the form that asks for a token.
import {addressOf, currentAddress} from './address.js';
import {h} from './dom.js';

const TABS = {queue: 'Queue', ended: 'Ended', nodes: 'Nodes', efficiency: 'Efficiency'};
const JOB_LISTS = ['queue', 'ended'];

/** @param {?{user: string, cluster: string}} caller */
export function bar(caller) {
  const {view, parameters: {user}} = currentAddress();
  // Someone who follows their own jobs follows them to their end.
  const tabAddress = name =>
    addressOf(name, '', JOB_LISTS.includes(name) && name !== view && user === caller.user ? {user} : {});
  return [
    h('span.brand', {}, h('img', {src: 'page/icon.svg', alt: '', width: 22, height: 22}),
      h('strong', {}, 'Bulkhead'), caller && h('span.faint', {}, caller.cluster)),
    caller && h('nav', {id: 'tabs', 'aria-label': 'Views'}, Object.entries(TABS).map(([name, title], i) =>
      h('a', {id: `tab-${i + 1}`, href: tabAddress(name), 'aria-current': name === view && 'page'}, title))),
    caller && h('span.caller', {id: 'caller'}, h('span.faint', {}, caller.user),
                h('button.button', {id: 'sign-out'}, 'Sign out'))];
}

/** @param {string} complaint about the last token */
export function signInForm(complaint) {
  return h('form.panel.sign-in', {id: 'sign-in'},
    h('h1', {}, 'Sign in'),
    h('label', {for: 'token'}, 'Run ', h('code', {}, 'scontrol token'), ' on the cluster, and paste what it prints.'),
    h('input', {id: 'token', type: 'password', autocomplete: 'off', required: true, placeholder: 'SLURM_JWT=…'}),
    complaint && h('p.callout.bad', {id: 'complaint', role: 'alert'}, complaint),
    h('button.button.primary', {id: 'enter'}, 'Sign in'),
    h('p.faint', {id: 'promise'}, 'The token goes only to this server, and is kept until you sign out or close its last tab.'));
}
