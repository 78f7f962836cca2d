// This module asks questions, and tells what was done.

import { messageOf } from "./api.js";
import { button, form, h, part } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** modal shows a dialog, which leaves the page when it is closed. @param {string} title @param {Child[]} content */
export function modal(title, content) {
  const dialog = h("dialog", { ariaLabel: title }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * ask says whether the moderator agrees. If the step is final, Cancel has the focus, so that a stray Enter does no harm.
 * @param {string} title @param {Child[]} content @param {string} verb
 * @returns {Promise<boolean>}
 */
export function ask(title, content, verb, { final = false } = {}) {
  const controls = h("div", "controls",
    button("Cancel", () => dialog.close(), { autofocus: final }),
    h("button", final ? "danger solid" : "primary", verb));
  const warning = final && h("p", "final", "This cannot be undone.");
  const dialog = modal(title, [form(() => dialog.close("agreed"), content, warning, controls)]);
  // After Back, the question would be about something that is no longer shown.
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "agreed")));
}

/** asking makes a button for an action that reads before it asks, and reports a read that fails. */
export function asking(/** @type {string} */ text, /** @type {() => Promise<unknown>} */ action, className = "") {
  let busy = false;
  return button(text, async () => {
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      const close = h("div", "controls", button("Close", () => dialog.close()));
      const dialog = modal("Nothing was changed", [h("p", { role: "alert" }, messageOf(error)), close]);
    }
    busy = false;
  }, { className });
}

/** The hash of the view that the notice is about, or null if it stays on every view. */
let noticeHash = /** @type {string | null} */ (null);

/** announce tells what was done. A notice that offers next steps stays until the next one, or until it is dismissed. */
export function announce(/** @type {string} */ text, /** @type {HTMLElement[]} */ ...nextSteps) {
  noticeHash = nextSteps.length > 0 ? null : location.hash;
  part("#notice").replaceChildren(h("div", {}, h("p", {}, text), nextSteps, button("Dismiss", dismiss, { className: "quiet" })));
}

export const dismiss = () => part("#notice").replaceChildren();

addEventListener("hashchange", () => {
  if (noticeHash !== null && noticeHash !== location.hash) dismiss();
});
