// Talks to the daemon. Paths are relative, so that a proxy may serve the page under a prefix.
import { session } from "./session.js";

/** @typedef {Record<string, import("./dom.js").Value>} Query */

const BUSY_RETRIES = 3;
const SILENCE_MS = 4000;
const PROBE_MS = 6000;
// A list comes at once, but a question or a merge may have to wait for others.
const LONGEST_READ_MS = 60e3;
const LONGEST_WORK_MS = 30 * 60e3;

export class ApiError extends Error {
  /**
   * @param {string} code one of the API's, or `unreachable`, `silent` or `bad_answer`
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * Whether the daemon may have done what was asked, despite the error.
 * @param {unknown} error
 */
export const isUnanswered = (error) => error instanceof ApiError &&
  ["unreachable", "silent", "bad_answer", "unavailable"].includes(error.code);

/**
 * For a promise's catch().
 * @param {unknown} error
 */
export function nullIfAbsent(error) {
  if (error instanceof ApiError && error.code === "not_found") {
    return null;
  }
  throw error;
}

/**
 * Such as "?a=1". It leaves out what is null, undefined or false.
 * @param {Query} query
 */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0 || value === "");
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return text && `?${text}`;
}

/** @param {Response} response */
async function errorOf(response) {
  try {
    const { error } = await response.json();
    return new ApiError(error.code, error.message);
  } catch (error) {
    return new ApiError("bad_answer", `the server answered with status ${response.status}`);
  }
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Ends a request if the daemon hangs. One that is only at work still answers a second request.
 * @param {AbortController} request
 * @param {() => boolean} isOverdue
 */
async function watch(request, isOverdue) {
  await pause(SILENCE_MS);
  while (!request.signal.aborted) {
    const probe = new AbortController();
    pause(PROBE_MS).then(() => probe.abort());
    const isAlive = await fetch("healthz", { signal: probe.signal, cache: "no-store" })
      .then(() => true, () => false);
    if (!isAlive || isOverdue()) {
      request.abort();
    }
    await pause(SILENCE_MS);
  }
}

/**
 * As fetch(), but the answer has arrived whole.
 * @param {string} url
 * @param {RequestInit} options
 */
async function exchange(url, options) {
  const request = new AbortController();
  const stop = () => request.abort();
  let deadline = Date.now() + (options.method === "GET" ? LONGEST_READ_MS : LONGEST_WORK_MS);

  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", stop);
  watch(request, () => Date.now() > deadline);
  try {
    const response = await fetch(url, { ...options, signal: request.signal });
    deadline = Date.now() + LONGEST_WORK_MS; // a download may be slow
    return new Response(await response.arrayBuffer(), response);
  } catch (error) {
    throw request.signal.aborted ? new ApiError("silent", "the daemon has stopped answering")
      : new ApiError("unreachable", "the daemon did not answer");
  } finally {
    options.signal?.removeEventListener("abort", stop);
    stop();
  }
}

/** Requests that end together when `signal` aborts. Each fails with an ApiError. */
export class Api {
  /**
   * @param {AbortSignal | null} signal
   * @param {string | null} token
   */
  constructor(signal, token = session.token) {
    this.signal = signal;
    this.token = token;
  }

  /**
   * @param {string} method
   * @param {string} route what follows /v1/
   * @param {Query} query
   * @param {BodyInit} [body]
   */
  async send(method, route, query, body) {
    const headers = { Authorization: `Bearer ${this.token}` };
    const request = { method, headers, body, signal: this.signal };

    for (let retries = 0; ; retries++) {
      const response = await exchange(`v1/${route}${queryString(query)}`, request);
      if (response.ok) {
        return response;
      }
      const error = await errorOf(response);
      if (error.code === "unauthenticated" && this.token === session.token) {
        session.end(error.message);
      }
      if (error.code !== "busy" || retries === BUSY_RETRIES) {
        throw error;
      }
      const seconds = Number(response.headers.get("Retry-After")) || 1;
      await pause(1000 * seconds);
    }
  }

  /**
   * @template {keyof Lists} T
   * @param {T} route
   * @param {Query} query
   * @returns {Promise<Lists[T]>}
   */
  async get(route, query = {}) {
    return (await this.send("GET", route, query)).json();
  }

  /**
   * One result, without the list of its devices.
   * @param {number | string} id
   */
  result(id) {
    return this.get("results/detail", { id, limit: 1 });
  }
}
