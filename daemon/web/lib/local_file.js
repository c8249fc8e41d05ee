// A file of the user's, such as the profile in their source tree. It is read once, when chosen, so
// all answers are about the same bytes. Each stream keeps its file for as long as the page is open.
import { action } from "./actions.js";
import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, name, when } from "./format.js";
import { failure } from "./panel.js";
import { session } from "./session.js";

/** @typedef {{name: string, content: Blob, read: string}} LocalFile */

const MOST_BYTES = 200e6;
/** @type {Map<string, LocalFile>} */
const chosen = new Map();

session.addEventListener("end", () => chosen.clear());

/** @param {StreamKey} stream */
const keyOf = (stream) => `${stream.kind} ${stream.package}`;

/** @param {StreamKey} stream */
export const localFile = (stream) => chosen.get(keyOf(stream));

/**
 * @param {File} file
 * @returns {Promise<LocalFile>}
 */
async function read(file) {
  if (file.size > MOST_BYTES) {
    throw new ApiError("bad_file", `${file.name} has ${bytes(file.size)}, which no profile has`);
  }
  const content = await file.arrayBuffer().catch(() => {
    throw new ApiError("bad_file", `the browser could not read ${file.name}`);
  });
  return { name: file.name, content: new Blob([content]), read: new Date().toISOString() };
}

/**
 * As the API takes a file within JSON.
 * @param {LocalFile} file
 * @returns {Promise<{name: string, base64: string}>}
 */
export function embedded(file) {
  const reader = new FileReader();

  return new Promise((resolve, reject) => {
    reader.onload = () =>
      resolve({ name: file.name, base64: String(reader.result).split(",")[1] || "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file.content);
  });
}

/**
 * @param {string} label
 * @param {StreamKey} stream
 * @param {() => unknown} changed
 */
export function filePicker(label, stream, changed) {
  const input = h("input", { type: "file", hidden: true });
  const status = h("span", { class: "hint" });
  const forget = async () => {
    chosen.delete(keyOf(stream));
    describe();
    changed();
  };
  const describe = () => {
    const file = localFile(stream);
    fill(status, file && [name(file.name), ", as it was ", when(file.read), ". ",
      action("Forget it", forget, { class: "link" })]);
  };

  input.addEventListener("change", async () => {
    const [file] = input.files || [];
    try {
      chosen.set(keyOf(stream), await read(file));
      describe();
    } catch (error) {
      chosen.delete(keyOf(stream));
      fill(status, failure(error));
    }
    input.value = ""; // or choosing the same file again would go unnoticed
    changed();
  });
  describe();
  return h("div", { class: "toolbar" },
    h("button", { onclick: () => input.click(), "data-key": label }, label), input, status);
}
