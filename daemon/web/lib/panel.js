// A part of a view that waits for the daemon, with its loading, empty and failed states.
import { Api, ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { message } from "./format.js";
import { command, link } from "./widgets.js";

/** @type {Record<string, string>} */
const CURES = {
  unreachable: "Check that fleetprofd is running and that this machine can reach it.",
  silent: "Check that fleetprofd and its machine are not frozen or overloaded.",
  bad_answer: "Check any proxy between this machine and the daemon.",
  forbidden: "Sign out, and sign in with a token that has this role.",
  not_found: "Check the address.",
  invalid: "Check what you entered, and the address.",
  bad_file: "Choose another file.",
  busy: "Wait a moment, then try again.",
};
const FINAL = ["forbidden", "not_found", "invalid", "bad_file"];

/**
 * Whether asking again would get the same refusal.
 * @param {unknown} error
 * @returns {error is ApiError}
 */
export const isFinal = (error) => error instanceof ApiError && FINAL.includes(error.code);

/**
 * @param {unknown} error
 * @param {() => unknown} [retry]
 * @param {import("./page.js").Page} [page]
 */
export function failure(error, retry, page) {
  if (!(error instanceof ApiError)) {
    console.error(error);
  }
  const text = error instanceof Error ? error.message : String(error);
  const cure = error instanceof ApiError ? CURES[error.code] : "Reload the page.";
  const namesCure = /`fleetprof |\?$/.test(text);

  return h("div", { class: "notice bad", role: "alert" },
    h("p", {}, h("strong", {}, message(text))),
    !namesCure && h("p", {}, cure || "The daemon's log may say more."),
    retry && !isFinal(error) && h("button", { onclick: retry, "data-key": "retry" }, "Try again"),
    page && isFinal(error) && error.code !== "bad_file" && h("p", {}, link(...page.wayOut(text))));
}

/** @param {string[]} texts the daemon's */
export const warnings = (texts) =>
  texts.map((text) => h("p", { class: "notice warn" }, message(text)));

/**
 * @param {Content} what is missing
 * @param {Content} cure
 * @param {string} [commandLine]
 */
export function empty(what, cure, commandLine) {
  return h("div", { class: "empty" },
    h("p", {}, h("strong", {}, what)), h("p", {}, cure), commandLine && command(commandLine));
}

export class Panel {
  /**
   * @param {import("./page.js").Page} page
   * @param {string} waiting shown until the first answer, unless it is empty
   * @param {(api: Api) => Promise<Content>} produce
   */
  constructor(page, waiting, produce) {
    this.element = h("div", { class: "panel" },
      waiting && h("p", { class: "loading", role: "status" }, waiting));
    this.page = page;
    this.produce = produce;
    this.request = new AbortController();
    this.hasFailed = false;
    // What one part of a view has failed for, the others mostly have too.
    this.retry = () => page.dispatchEvent(new Event("retry"));
    page.addEventListener("retry", () => this.hasFailed && this.element.isConnected && this.load());
    page.signal.addEventListener("abort", () => this.request.abort());
    // Later, so that `produce` may refer to this panel.
    queueMicrotask(() => page.signal.aborted || this.load());
  }

  /** Drops any answer on its way, and dims the old content until a load() has replaced it. */
  cancel() {
    this.request.abort();
    this.element.setAttribute("aria-busy", "true");
  }

  async load() {
    this.cancel();
    this.request = new AbortController();
    const { signal } = this.request;

    this.hasFailed = false;
    const content = await this.produce(new Api(signal)).catch((error) => {
      if (signal.aborted) {
        return null;
      }
      this.hasFailed = true;
      return failure(error, this.retry, this.page);
    });
    if (!signal.aborted) {
      fill(this.element, content);
      this.element.removeAttribute("aria-busy");
    }
  }
}

/**
 * For a panel that nothing loads again.
 * @param {ConstructorParameters<typeof Panel>} parts
 */
export const panel = (...parts) => new Panel(...parts).element;
