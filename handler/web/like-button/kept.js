// A click stays in localStorage until it has ended. If its page goes first, the site's next page sends it.

/**
 * @typedef {object} Kept
 * @property {string} kind
 * @property {string} id
 * @property {string} reaction
 * @property {boolean} liked
 * @property {string[]} group The next page may not know the kind's groups yet.
 * @property {string} key The server, the target and the group. Only a member's last click for it is kept.
 * @property {string} server
 * @property {string | null} member Null if no token had come.
 * @property {number} at
 */

const KEPT_KEY = "likelock clicks";
/** An older click is dropped, since the member may have changed their mind on another device. */
const KEPT_MS = 5 * 60_000;

/** @param {(clicks: Kept[]) => Kept[]} edit */
function editKept(edit) {
  try {
    /** @type {Kept[]} */
    const before = JSON.parse(localStorage.getItem(KEPT_KEY) ?? "[]");
    const after = edit(before.filter(({ at }) => Date.now() - at < KEPT_MS));
    if (after.length > 0) localStorage.setItem(KEPT_KEY, JSON.stringify(after));
    else localStorage.removeItem(KEPT_KEY);
  } catch (error) {
    console.warn("like-button: clicks cannot be kept for the next page:", error);
  }
}

/**
 * @param {Kept} click
 * @returns {() => void} forgets it.
 */
export function keep(click) {
  /** @param {Kept} other */
  const replaced = (other) => other.key === click.key && (!other.member || other.member === click.member);
  editKept((clicks) => [...clicks.filter((other) => !replaced(other)), click]);
  return () => editKept((clicks) => clicks.filter((other) => JSON.stringify(other) !== JSON.stringify(click)));
}

/**
 * Removes the clicks that this caller may send, and gives them, oldest first.
 * @param {import("./call.js").Caller} caller
 */
export function takeKept({ server, member }) {
  /** @type {Kept[]} */
  let taken = [];
  editKept((clicks) => {
    taken = clicks.filter((click) => click.server === server && (click.member ?? member) === member);
    return clicks.filter((click) => !taken.includes(click));
  });
  return taken;
}
