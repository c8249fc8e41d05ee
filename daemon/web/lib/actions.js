// Buttons that change or fetch something.
import { Api, isUnanswered } from "./api.js";
import { h } from "./dom.js";
import { name } from "./format.js";
import { failure } from "./panel.js";
import { session } from "./session.js";

/**
 * Shows a dialog, whose first control has the focus. Escape closes it.
 * @param {Content} title
 * @param {Content} content
 * @param {string} [verb] of the button that agrees
 * @returns {Promise<boolean>} whether the user agreed
 */
export function dialog(title, content, verb) {
  /** @type {HTMLDialogElement} */
  const box = h("dialog", { "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title), content,
    h("div", { class: "toolbar" },
      h("button", { onclick: () => box.close() }, verb ? "Cancel" : "Close"),
      verb && h("button", { class: "primary", onclick: () => box.close(verb) }, verb)));

  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => box.addEventListener("close", () => {
    box.remove();
    resolve(box.returnValue === verb);
  }));
}

/**
 * @param {string} verb
 * @param {unknown} error
 */
const titleOf = (verb, error) => `${verb}: ${isUnanswered(error) ? "no answer" : "failed"}`;

/**
 * A button that ignores clicks while `work` runs, and reports its failure wherever the user is by
 * then, unless they are signed out.
 * @param {string} label
 * @param {(api: Api) => Promise<unknown>} work
 * @param {import("./dom.js").Attributes} attributes
 */
export function action(label, work, attributes = {}) {
  const button = h("button", attributes, label);

  button.addEventListener("click", async () => {
    if (!button.hasAttribute("aria-disabled")) {
      button.setAttribute("aria-disabled", "true");
      await work(new Api(null)).catch(
        (error) => session.token !== null && dialog(titleOf(label, error), failure(error)));
      button.removeAttribute("aria-disabled");
    }
  });
  return button;
}

/**
 * A button that asks first, changes something, and then shows how things stand. It does that after
 * a failure too, since the change may have been made, or someone else's.
 * @param {string} verb
 * @param {string} subject
 * @param {object} steps
 * @param {(api: Api) => Promise<string>} steps.effect says what will happen
 * @param {(api: Api) => Promise<unknown>} steps.work
 * @param {() => Promise<unknown>} steps.reload
 * @param {import("./dom.js").Attributes} attributes
 */
export function change(verb, subject, { effect, work, reload }, attributes = {}) {
  return action(verb, async (api) => {
    let isSent = false;
    try {
      if (!await dialog([verb, " ", name(subject), "?"], h("p", {}, await effect(api)), verb)) {
        return;
      }
      isSent = true;
      await work(api);
    } catch (error) {
      if (!session.token) {
        return;
      }
      reload();
      await dialog(titleOf(verb, error), [failure(error),
        isSent && isUnanswered(error) && h("p", {}, "It may have taken effect all the same.")]);
    }
    await reload();
  }, attributes);
}

/**
 * A plain link could not send the token.
 * @param {string} label
 * @param {string} fileName
 * @param {(api: Api) => Promise<Response>} request
 */
export function download(label, fileName, request) {
  return action(label, async (api) => {
    // Untyped, so that the browser neither shows the file nor adds an extension.
    const file = new Blob([await (await request(api)).blob()],
      { type: "application/octet-stream" });
    const url = URL.createObjectURL(file);
    h("a", { href: url, download: fileName }).click();
    URL.revokeObjectURL(url);
  }, { title: `Save as ${fileName}`, "data-key": `save ${fileName}` });
}
