// Talks to the daemon. Paths are relative, so that a proxy may serve the page under a prefix.

/** @typedef {Record<string, import("./dom.js").Value>} Query */

const TOKEN_KEY = "fleetprof-token";
const BUSY_RETRIES = 3;

export class ApiError extends Error {
  /**
   * @param {string} code one of the API's, or `unreachable` or `bad_answer`
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Sends "end", with a reason or none as its `detail`, when the token has gone. */
class Session extends EventTarget {
  constructor() {
    super();
    this.token = sessionStorage.getItem(TOKEN_KEY) || localStorage.getItem(TOKEN_KEY);
    /** @type {Caller | null} */
    this.caller = null;
  }

  get isAdmin() {
    return this.caller !== null && this.caller.role === "admin";
  }

  /**
   * @param {string} token
   * @param {boolean} lasting whether it outlives the tab
   */
  async begin(token, lasting) {
    this.caller = await new Api(null, token).get("whoami");
    this.token = token;
    (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
  }

  /** @param {string} [reason] */
  end(reason) {
    this.token = this.caller = null;
    sessionStorage.removeItem(TOKEN_KEY);
    localStorage.removeItem(TOKEN_KEY);
    this.dispatchEvent(new CustomEvent("end", { detail: reason }));
  }
}

export const session = new Session();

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
      const response = await fetch(`v1/${route}${queryString(query)}`, request).catch(() => {
        throw new ApiError("unreachable", "the daemon did not answer");
      });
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
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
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
}
