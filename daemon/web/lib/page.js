// A view's URL is "#/PATH?PARAMETERS", and holds all that is needed to show the view again.
import { queryString } from "./api.js";
import { visible } from "./dom.js";

/** @typedef {import("./api.js").Query} Query */

/**
 * @param {string} path
 * @param {Query} query
 */
export const href = (path, query = {}) => `#/${path}${queryString(query)}`;

/** @param {string} hash */
function parse(hash) {
  const [path, ...rest] = hash.replace(/^#\/?/, "").split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

/** One visit to a view. Sends "change" after set(), and "retry" when the user asks for that. */
export class Page extends EventTarget {
  /** @param {AbortSignal} signal aborts when the user leaves */
  constructor(signal) {
    super();
    const { path, query } = parse(location.hash);
    this.path = path;
    /** @type {Record<string, string | undefined>} */
    this.query = query;
    this.signal = signal;
    /**
     * Where to go on from a refusal that asking again would not change.
     * @type {(refusal: string) => [url: string, label: string]}
     */
    this.wayOut = () => [href(""), "Go to the overview"];
  }

  /**
   * This view's URL with some parameters changed; null removes one.
   * @param {Query} changes
   */
  link(changes) {
    return href(this.path, { ...this.query, ...changes });
  }

  /**
   * Notes in the URL what the view has changed in place.
   * @param {Query} changes
   */
  set(changes) {
    if (!this.signal.aborted) {
      const target = this.link(changes);
      history.replaceState(history.state, "", target);
      this.query = parse(target).query;
      this.dispatchEvent(new Event("change"));
    }
  }

  /** @param {string[]} parts */
  title(...parts) {
    document.title = visible([...parts, "fleetprof"].join(" · "));
  }
}
