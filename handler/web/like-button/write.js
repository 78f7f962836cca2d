import { sleep } from "./call.js";

/**
 * Click holds all that its write needs. So neither a button that is reused nor a member who signs in can redirect it.
 * @typedef {object} Click
 * @property {import("./target.js").Target} target
 * @property {string} reaction
 * @property {boolean} liked Whether the member wants the reaction, or none of its group.
 * @property {Promise<import("./call.js").Caller>} caller Who was signed in at the click.
 * @property {string | null | undefined} member That caller's member; until it is known, the page's.
 *
 * @typedef {{reactions: Record<string, number>, mine: string[], likeOnly?: boolean}} Stored
 */

/** The kinds that have an attribute of their own, and routes of their own for their like. */
export const BUILT_IN = ["board", "comment"];

/** A write that ended with one of these may have been applied. */
const UNCERTAIN = ["no_reply", "outcome_unknown", "internal"];
/** The pauses before each look at whether it was. */
const CHECK_AFTER_MS = [0, 1000];

/**
 * Makes the server agree with a click, and gives what it then holds.
 * @param {import("./session.js").Session} session
 * @param {Click} click
 * @returns {Promise<Stored>}
 */
export async function write(session, { target, reaction, liked, caller: asked }) {
  const caller = await asked;
  const path = `targets/${target.kind}/${encodeURIComponent(target.id)}`;
  const method = liked ? "PUT" : "DELETE";
  /** @param {Stored} stored */
  const ofGroup = ({ mine }) => mine.find((name) => target.groupOf(name) === target.groupOf(reaction));
  try {
    if (reaction === "like" && BUILT_IN.includes(target.kind)) {
      // This route reads no other count, and has the error codes that pages expect of a board or a comment.
      const reply = await session.call(caller, method, `${target.kind}s/${encodeURIComponent(target.id)}/like`);
      return { reactions: { like: reply.like_count }, mine: reply.liked ? ["like"] : [], likeOnly: true };
    }
    const stored = await session.call(caller, method, `${path}/reactions/${reaction}`);
    // The click that would have replaced this other reaction was never sent.
    const other = !liked && ofGroup(stored);
    return other ? await session.call(caller, method, `${path}/reactions/${other}`) : stored;
  } catch (error) {
    if (!UNCERTAIN.includes(/** @type {import("./call.js").Failure} */ (error).code)) throw error;
    for (const pause of CHECK_AFTER_MS) {
      await sleep(pause);
      const stored = await session.call(caller, "GET", path).catch(() => null);
      if (stored?.mine && ofGroup(stored) === (liked ? reaction : undefined)) return stored;
    }
    throw error;
  }
}
