import { Api, ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { session } from "../lib/session.js";
import { command, heading, hint } from "../lib/widgets.js";

/** @param {unknown} error */
function explain(error) {
  if (error instanceof ApiError && error.code === "forbidden") {
    return "This token cannot read the daemon's lists. Use one with the role read or admin.";
  }
  return sentence(error instanceof Error ? error.message : String(error));
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {string | undefined} notice
 * @param {() => void} done
 */
export function signIn(page, notice, done) {
  const token = h("input", {
    type: "password", required: true, autofocus: true, autocomplete: "off", placeholder: "fp_…",
  });
  const lasting = h("input", { type: "checkbox" });
  const problem = h("p", { class: "problem", role: "alert" },
    notice && `You were signed out. ${sentence(notice)}`);

  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const text = token.value.trim();
    try {
      // Anything else could not be sent as a header.
      if (!/^[!-~]+$/.test(text)) {
        throw new Error("that is not a token; one starts with fp_");
      }
      session.begin(text, await new Api(null, text).get("whoami"), lasting.checked);
      done();
    } catch (error) {
      fill(problem, explain(error));
      token.select();
    }
  };

  page.title("Sign in");
  return h("section", { class: "card sign-in" },
    heading("Sign in"),
    h("form", { onsubmit },
      h("label", {}, "Token", token),
      problem,
      h("label", {}, lasting, " Stay signed in on this browser"),
      h("button", { class: "primary" }, "Sign in")),
    hint("To make a token, run this where the daemon runs. With the role admin, it can also " +
      "publish, release and pin results, and admit devices."),
    command("fleetprof token add web --role read"));
}
