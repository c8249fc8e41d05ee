// An admin's say over a result: releasing, rejecting, pinning and unpinning it.
import { change } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { streamOptions } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { session } from "../lib/session.js";

/** @typedef {import("../lib/api.js").Api} Api */

/** @param {Result} held */
const heldQuery = (held) => ({ ...streamOptions(held.build, held), job: held.job, id: held.id });

/**
 * Asks anew, since a pin may have been set after the page loaded.
 * @param {Api} api
 * @param {Result} held
 */
async function effectOfRelease(api, held) {
  const { current_result: id } = await api.result(held.id);
  const isPinned = id !== null && (await api.result(id)).pinned;

  return isPinned
    ? "It passes its gate, but those who fetch this job's result still get the pinned " +
      `result ${id} until that is unpinned.`
    : "It is published despite its gate, for all who fetch this job's result.";
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {Result} shown
 * @param {() => Promise<void>} reload
 */
export function decisions(page, shown, reload) {
  const { id, build, job } = shown;
  const subject = `result ${id}`;
  const pinning = shown.pinned ? "Unpin" : "Pin";

  if (!session.isAdmin) {
    const verb = shown.held ? "release" : pinning.toLowerCase();
    return h("span", { class: "hint" }, `To ${verb} it, sign in with an admin's token.`);
  }
  if (!shown.held) {
    return change(pinning, subject, {
      effect: async () => (shown.pinned
        ? "The job's newest result that is not held becomes its current one."
        : "All who fetch this job's result get this one, and it is kept, until it is unpinned."),
      work: (api) => api.send(shown.pinned ? "DELETE" : "POST", "results/pin", { id }),
      reload,
    }, { "data-key": "control" });
  }
  let isDeleted = false;
  return [
    change("Release", subject, {
      effect: (api) => effectOfRelease(api, shown),
      work: (api) => api.send("POST", "result/release", heldQuery(shown)),
      reload,
    }, { class: "primary", "data-key": "control" }),
    change("Reject", subject, {
      effect: async () => "It is deleted, and the job's current result stays as it is.",
      work: async (api) => {
        await api.send("POST", "result/reject", heldQuery(shown));
        isDeleted = true;
      },
      reload: async () => {
        if (!isDeleted) {
          await reload();
        } else if (!page.signal.aborted) {
          location.replace(href("results", { build, job })); // Back would find nothing here
        }
      },
    }),
  ];
}
