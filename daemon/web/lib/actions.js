// Buttons that change or fetch something.
import { Api } from "./api.js";
import { h } from "./dom.js";
import { failure } from "./panel.js";

/**
 * Shows a dialog, whose first button has the focus. Escape closes it.
 * @param {string} title
 * @param {Content} content
 * @param {string} [verb] of the button that agrees
 * @returns {Promise<boolean>} whether the user agreed
 */
export function dialog(title, content, verb) {
  /** @type {HTMLDialogElement} */
  const box = h("dialog", { "aria-label": title }, h("h2", {}, title), content,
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
 * A button that ignores clicks while `work` runs, and reports its failure.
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
        (error) => button.isConnected && dialog(`${label}: failed`, failure(error)));
      button.removeAttribute("aria-disabled");
    }
  });
  return button;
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
