// Who is signed in. Signing out in one tab signs out all of this browser's tabs.

// A proxy may serve several daemons under one origin, and none may be sent another's token.
const TOKEN_KEY = `fleetprof-token${location.pathname.slice(0, -1)}`;
// Each sign-out changes its value, which tells even a tab that was asleep or elsewhere meanwhile.
const SIGN_OUT_KEY = `${TOKEN_KEY} sign-out`;

const lastSignOut = () => localStorage.getItem(SIGN_OUT_KEY) || "";

/** Sends "end", with a reason or none as its `detail`, when the token has gone. */
class Session extends EventTarget {
  constructor() {
    super();
    this.token = sessionStorage.getItem(TOKEN_KEY) || localStorage.getItem(TOKEN_KEY);
    /** @type {Caller | null} */
    this.caller = null;
    this.signOutBefore = sessionStorage.getItem(SIGN_OUT_KEY) ?? lastSignOut();

    const check = () => this.token && this.signOutBefore !== lastSignOut() &&
      this.end("that was done in another tab");
    addEventListener("storage", check);
    addEventListener("pageshow", check);
    check();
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
    this.signOutBefore = lastSignOut();
    if (lasting) {
      localStorage.setItem(TOKEN_KEY, token);
    } else {
      sessionStorage.setItem(TOKEN_KEY, token);
      sessionStorage.setItem(SIGN_OUT_KEY, this.signOutBefore);
    }
  }

  /**
   * Forgets this tab's token.
   * @param {string} [reason]
   */
  end(reason) {
    sessionStorage.removeItem(TOKEN_KEY);
    sessionStorage.removeItem(SIGN_OUT_KEY);
    if (localStorage.getItem(TOKEN_KEY) === this.token) {
      localStorage.removeItem(TOKEN_KEY);
    }
    this.token = this.caller = null;
    this.dispatchEvent(new CustomEvent("end", { detail: reason }));
  }

  signOut() {
    localStorage.removeItem(TOKEN_KEY);
    localStorage.setItem(SIGN_OUT_KEY, String(Math.random()));
    this.end();
  }
}

export const session = new Session();
