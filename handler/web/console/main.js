// This module shows the view that the URL names, or asks for the key.

import { hasCode, isWrongKey, key } from "./api.js";
import { bansView } from "./bans.js";
import { dismiss } from "./dialog.js";
import { part, present } from "./dom.js";
import { findView } from "./find.js";
import { frontView } from "./front.js";
import { kindView, kindsView } from "./kinds.js";
import { here, href, link } from "./links.js";
import { memberView } from "./member.js";
import { overviewView } from "./overview.js";
import { failure, heading } from "./parts.js";
import { searchesView } from "./searches.js";
import { signInView } from "./sign-in.js";
import { targetView } from "./target.js";
import { voidsView } from "./voids.js";

/** @type {Map<string, import("./parts.js").View>} */
const views = new Map([
  ["", overviewView],
  ["front", frontView],
  ["target", targetView],
  ["member", memberView],
  ["voids", voidsView],
  ["bans", bansView],
  ["searches", searchesView],
  ["kinds", kindsView],
  ["kind", kindView],
  ["find", findView],
]);

const main = part("main");
const controls = () => /** @type {HTMLElement[]} */ ([...main.querySelectorAll("a, button, input, select, summary")]);
let renders = 0;
let shownView = "";

async function load() {
  if (key.get() === null) return signInView();
  const { view, params } = here();
  try {
    return (await views.get(view)?.(params)) ?? [heading("There is no such view", link("Go to the overview", href("")))];
  } catch (error) {
    if (isWrongKey(error)) {
      key.forget();
      return signInView("The server no longer accepts this API key.");
    }
    return [heading(hasCode(error, "unreachable") ? "The server is not answering" : "This cannot be shown"), failure(error)];
  }
}

async function render() {
  const mine = ++renders;
  main.ariaBusy = "true";
  const content = await load();
  if (mine !== renders) return; // A slow view must not replace one that was opened after it.

  const focused = controls().indexOf(/** @type {HTMLElement} */ (document.activeElement));
  main.replaceChildren(...present(content));
  main.ariaBusy = "false";
  const title = part("h1");
  document.title = `${title.textContent} · likelock`;
  showHeader();

  const view = `${here().view} ${title.textContent}`;
  const isNew = view !== shownView;
  shownView = view;
  if (isNew) scrollTo(0, 0);
  focusTarget(isNew ? undefined : controls()[focused]).focus({ preventScroll: true });
}

/**
 * focusTarget keeps the keyboard's place within a view. A new view starts at its heading, which a screen reader then reads.
 * @param {HTMLElement | undefined} kept the control that is now where the focused one was
 */
function focusTarget(kept) {
  if (!kept || kept.matches(":disabled")) return part("main [autofocus]") ?? part("h1");
  // Another row may have moved up to this place, and a second Enter must not act on it.
  const row = kept.closest("tr");
  if (row) row.tabIndex = -1;
  return row ?? kept;
}

function showHeader() {
  for (const selector of ["nav", "#find", "#sign-out"]) part(selector).hidden = key.get() === null;
  for (const tab of part("nav").querySelectorAll("a")) tab.ariaCurrent = tab.hash === href(here().view) ? "page" : null;
}

part("#find").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (part("#find input"));
  location.assign(href("find", { id: input.value.trim() }));
  input.value = "";
});
part("#sign-out").addEventListener("click", () => {
  key.forget();
  dismiss();
  void render();
});
addEventListener("hashchange", render);
addEventListener("refresh", render);
void render();
