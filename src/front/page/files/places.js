// Where the reader was in each entry of the tab's history. The browser cannot bring them back
// itself, because a view is loaded only after the address has changed.

/** @type {Map<number, {y: number, focus: string}>} */
const places = new Map();
let entry = 0;
let awaited = null;

const presentPlace = () => awaited ?? {y: scrollY, focus: document.activeElement.id};

function changeEntry() {
  if (entry) places.set(entry, presentPlace());
  if (!history.state?.entry) history.replaceState({entry: Math.random()}, '');
  entry = history.state.entry;
  awaited = places.get(entry) ?? history.state.place ?? null;
}

/** Once the view is shown. False unless the reader has just come back to it. */
export function returnToPlace() {
  if (!awaited) return false;
  (document.getElementById(awaited.focus) ?? document.querySelector('main')).focus({preventScroll: true});
  scrollTo(0, awaited.y);
  awaited = null;
  return true;
}

/** A list's new page is read from its first row. */
export function showStartOfList() {
  const list = document.getElementById('listing');
  if (document.activeElement.closest('tbody')) document.querySelector('main').focus({preventScroll: true});
  if (list?.getBoundingClientRect().top < 0) list.scrollIntoView();
}

history.scrollRestoration = 'manual';
addEventListener('popstate', changeEntry);
addEventListener('beforeunload', () => history.replaceState({entry, place: presentPlace()}, ''));
changeEntry();
