// Who is signed in. Signing out in one tab signs out all of this browser's tabs.

// A proxy may serve several daemons under one origin, and none may be sent another's token.
const TOKEN_KEY = `fleetprof-token${location.pathname.slice(0, -1)}`;

/** Sends "end", with a reason or none as its `detail`, when the token has gone. */
class Session extends EventTarget {
  constructor() {
    super();
    this.token = sessionStorage.getItem(TOKEN_KEY) || localStorage.getItem(TOKEN_KEY);
    /** @type {Caller | null} */
    this.caller = null;
    this.otherTabs = new BroadcastChannel(TOKEN_KEY);
    this.otherTabs.addEventListener("message",
      () => this.token && this.end("that was done in another tab"));
  }

  get isAdmin() {
    return this.caller !== null && this.caller.role === "admin";
  }

  /**
   * @param {string} token
   * @param {Caller} caller
   * @param {boolean} lasting whether it outlives the tab
   */
  begin(token, caller, lasting) {
    this.token = token;
    this.caller = caller;
    (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
  }

  /**
   * Forgets this tab's token.
   * @param {string} [reason]
   */
  end(reason) {
    sessionStorage.removeItem(TOKEN_KEY);
    if (localStorage.getItem(TOKEN_KEY) === this.token) {
      localStorage.removeItem(TOKEN_KEY);
    }
    this.token = this.caller = null;
    this.dispatchEvent(new CustomEvent("end", { detail: reason }));
  }

  signOut() {
    localStorage.removeItem(TOKEN_KEY);
    this.otherTabs.postMessage(null);
    this.end();
  }
}

export const session = new Session();
