// Back and Forward return to where the user was. The browser cannot see to that itself, since a
// view is still empty when it tries.

/** @type {Map<number, {top: number, open: boolean[]}>} by the key in a history entry's state */
const places = new Map();
/** @type {number | null} the entry on show, once it has its place again */
let current = null;

const folds = () => [...document.querySelectorAll("details")];
const nextFrame = () => new Promise(requestAnimationFrame);

history.scrollRestoration = "manual";

/** Call this before a view is taken down. */
export function notePlace() {
  if (current !== null) {
    places.set(current, { top: scrollY, open: folds().map((fold) => fold.open) });
  }
  current = null;
}

/**
 * Call this once the next one is up.
 * @param {AbortSignal} signal aborts when the user leaves it
 */
export async function returnToPlace(signal) {
  const key = history.state ?? Math.random();
  const place = places.get(key);

  history.replaceState(key, "");
  scrollTo(0, 0);
  if (place) {
    do {
      await nextFrame();
    } while (!signal.aborted && document.querySelector("[aria-busy]"));
  }
  if (signal.aborted) {
    return;
  }
  current = key;
  if (place && scrollY === 0) {
    folds().forEach((fold, i) => fold.toggleAttribute("open", Boolean(place.open[i])));
    scrollTo(0, place.top);
  }
}
