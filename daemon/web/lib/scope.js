// What a build's views ask about: a stream or a result, a file, and any thresholds being tried.
import { kindOf, streamOptions } from "./kinds.js";
import { href } from "./page.js";

/** @typedef {import("./api.js").Query} Query */
/** @typedef {{option: string, label: string, figure: keyof Totals}} Threshold */

/** @type {Threshold[]} */
const FOR_APPS = [{ option: "min_device_share", label: "Minimum device share", figure: "methods" }];
/** @type {Record<string, Threshold[]>} */
const THRESHOLDS = {
  boot: [
    { option: "method_threshold", label: "Method threshold", figure: "methods" },
    { option: "class_threshold", label: "Class threshold", figure: "classes" },
    { option: "clean_class_threshold", label: "Clean class threshold", figure: "classes" },
    {
      option: "preloaded_class_threshold",
      label: "Preloaded class threshold",
      figure: "preloaded_classes",
    },
  ],
  regular: FOR_APPS,
  mono: FOR_APPS,
};

/**
 * The parameters by which a URL names a stream.
 * @param {string} build
 * @param {StreamKey} stream
 */
export const streamQuery = (build, stream) =>
  ({ build, kind: stream.kind, package: stream.package });

/**
 * The parameters by which a URL names the figures of a result.
 * @param {Result} result
 */
export const resultQuery = (result) =>
  ({ ...streamQuery(result.build, result), result: result.id });

export class Scope {
  /**
   * @param {import("./page.js").Page} page
   * @param {Build} build
   * @param {StreamKey} stream
   */
  constructor(page, build, stream) {
    this.page = page;
    this.build = build;
    this.stream = stream;
    this.kind = kindOf(stream.kind);
    this.thresholds = THRESHOLDS[stream.kind] || [];
    /** The build's frame offers the files that an answer names. */
    this.noteFiles = (/** @type {Answer} */ _answer) => {};
  }

  /** The thresholds that the URL sets. */
  get trial() {
    const { query } = this.page;
    return Object.fromEntries(this.thresholds.filter(({ option }) => query[option] !== undefined)
      .map(({ option }) => [option, Number(query[option])]));
  }

  /** A question's parameters. */
  get query() {
    return { result: this.page.query.result, file: this.page.query.file };
  }

  /** A question's body. */
  get options() {
    const stream = this.page.query.result ? {} : streamOptions(this.build.name, this.stream);
    return { ...stream, ...this.trial };
  }

  /**
   * @template {keyof Questions} T
   * @param {import("./api.js").Api} api
   * @param {T} question
   * @param {Query} query
   * @param {Query} options in place of the scope's
   * @returns {Promise<Questions[T] & Answer>}
   */
  async ask(api, question, query = {}, options = this.options) {
    const answer = await (await this.send(api, question, query, options)).json();
    this.noteFiles(answer);
    return answer;
  }

  /**
   * @param {import("./api.js").Api} api
   * @param {string} question
   * @param {Query} query
   * @param {Query} options
   */
  send(api, question, query, options = this.options) {
    return api.send("POST", `query/${question}`, { ...this.query, ...query },
      JSON.stringify(options));
  }

  /**
   * The URL of a view of this scope.
   * @param {string} path
   * @param {Query} query
   */
  link(path, query = {}) {
    const stream = streamQuery(this.build.name, this.stream);
    return href(path, { ...stream, ...this.query, ...this.trial, ...query });
  }
}
