// What a build's views ask about: a stream or a result, a file, and any options being tried.
import { kindOf, streamOptions } from "./kinds.js";
import { href } from "./page.js";
import { parseSetting, SETTINGS } from "./settings.js";

/** @typedef {import("./api.js").Query} Query */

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
export const resultQuery = (result) => ({ build: result.build, result: result.id });

export class Scope {
  /**
   * @param {import("./page.js").Page} page
   * @param {Build} build
   * @param {StreamKey} stream
   * @param {ResultDetail} [origin] whose options apply
   */
  constructor(page, build, stream, origin) {
    this.page = page;
    this.build = build;
    this.stream = stream;
    this.origin = origin;
    /** Whether the votes are the origin's too, and not the live samples'. */
    this.isKept = Boolean(page.query.result);
    this.kind = kindOf(stream.kind);
    this.settings = SETTINGS.filter(({ kinds }) => kinds.includes(stream.kind));
    /** The build's frame offers the files that an answer names. */
    this.noteFiles = (/** @type {Answer} */ _answer) => {};
  }

  /** The settings that the URL has. */
  get tried() {
    return this.settings.filter(({ option }) => this.page.query[option] !== undefined);
  }

  /** Their values. One that is no value is undefined. */
  get trial() {
    return Object.fromEntries(this.tried.map((setting) =>
      [setting.option, parseSetting(setting, this.page.query[setting.option] || "")]));
  }

  /** A question's parameters. */
  get query() {
    return { result: this.page.query.result, file: this.page.query.file };
  }

  /**
   * A question's body, with no setting tried.
   * @returns {Query}
   */
  get start() {
    if (!this.origin) {
      return streamOptions(this.build.name, this.stream);
    }
    return this.isKept ? {} : { from_result: this.origin.id };
  }

  /** A question's body. */
  get options() {
    return { ...this.start, ...this.trial };
  }

  /**
   * @template {keyof Questions} T
   * @param {import("./api.js").Api} api
   * @param {T} question
   * @param {Query} query
   * @param {object} options in place of the scope's
   * @returns {Promise<Questions[T] & Answer>}
   */
  async ask(api, question, query = {}, options = this.options) {
    const answer = await (await this.send(api, question, query, options)).json();
    this.noteFiles(answer);
    return answer;
  }

  /**
   * The size of every file that the options have a say in.
   * @param {import("./api.js").Api} api
   * @param {object} options in place of the scope's
   */
  count(api, options = this.options) {
    return this.ask(api, "what-if", { other_files: 1 }, options);
  }

  /**
   * @param {import("./api.js").Api} api
   * @param {string} question
   * @param {Query} query
   * @param {object} options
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
    const { name: build } = this.build;
    const given = this.page.query;
    const subject = this.origin ? { build, from_result: given.from_result }
      : streamQuery(build, this.stream);
    const tried = Object.fromEntries(this.tried.map(({ option }) => [option, given[option]]));
    return href(path, { ...subject, ...this.query, ...tried, ...query });
  }
}
