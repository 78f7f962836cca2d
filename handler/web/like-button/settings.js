import { Feed } from "./feed.js";
import { Session } from "./session.js";

// All the elements of a page share these settings, one session and one feed.

export const settings = {
  /** likelock's URL. The default is where this script came from. */
  server: new URL(".", import.meta.url).href,
  token: /** @type {import("./session.js").TokenSource} */ (null),
  /** What a screen reader calls a button for a like. */
  label: "Like",
  /** What it calls a bar. */
  barLabel: "Reactions",
  /** What it calls a bar's menu. */
  addLabel: "Add a reaction",
  /** What an element says when it takes a click back, unless one of the next labels gives the reason. */
  errorLabel: "Not saved. Try again.",
  lockedLabel: "Reactions are closed.",
  missingLabel: "This is not available.",
  bannedLabel: "Your account cannot react.",
  signInLabel: "Please sign in.",
  ownLabel: "You cannot do that to your own post.",
  retiredLabel: "This reaction is no longer offered.",
  fullLabel: "There is no room for another emoji.",
  limitLabel: "Too many tries. Come back later.",
  /** What it says while its counts cannot be loaded. */
  unavailableLabel: "The count could not be loaded.",
};

export const session = new Session();
session.configure(settings.server, settings.token);
export const feed = new Feed(session);

/** @type {Set<() => void>} Each element on the page has a function here, which draws it again. */
export const renderers = new Set();

/** @param {string} code an error's. Trying again at once would not help with those that are named here. */
export function explain(code, otherwise = settings.errorLabel) {
  const labels = new Map([
    ["unauthenticated", settings.signInLabel],
    ["sign_in_required", settings.signInLabel],
    ["target_locked", settings.lockedLabel],
    ["member_banned", settings.bannedLabel],
    ["own_target", settings.ownLabel],
    ["reaction_retired", settings.retiredLabel],
    ["too_many_emoji", settings.fullLabel],
    ["rate_limited", settings.limitLabel],
  ]);
  return labels.get(code) ?? (code.endsWith("_not_found") ? settings.missingLabel : otherwise);
}
