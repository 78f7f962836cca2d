import { send, sleep, within } from "./call.js";

/**
 * Click holds all that its write needs. So neither a button that is reused nor a member who signs in can redirect it.
 * @typedef {object} Click
 * @property {import("./target.js").Target} target
 * @property {string} reaction
 * @property {boolean} liked Whether the member wants the reaction, or none of its group.
 * @property {string[]} group The reactions of its group, with its own.
 * @property {Promise<Caller>} asked Who was signed in at the click.
 * @property {Caller | undefined} caller The same, once it is known. Until then it is the page's caller.
 * @property {AbortSignal} deadline By then the click is stored or taken back.
 * @property {AbortController} cancel Calls its write off.
 * @property {boolean} [makesGuest] Whether it makes a visitor a guest. It then shows before it has a caller.
 * @property {boolean} [sent]
 * @property {boolean} [left] Whether its page was left before it ended.
 *
 * @typedef {Pick<Click, "caller" | "makesGuest"> & {asking: Promise<Caller>}} Clicker Who clicks, as known now and once asked.
 * @typedef {{reactions: Record<string, number>, score?: number, mine: string[], likeOnly?: boolean}} Stored
 * @typedef {import("./call.js").Caller} Caller
 */

/** The kinds that have an attribute of their own, and routes of their own for their like. */
export const BUILT_IN = ["board", "comment"];

/** This outlasts the server's default wait for a lock, and leaves time to look at the outcome before the deadline. */
const WRITE_MS = 6000;
/** A write that ended with one of these may have been applied. */
const UNCERTAIN = ["no_reply", "outcome_unknown", "internal"];
/** The pauses before each look at whether it was. */
const CHECK_AFTER_MS = [0, 1000];

/** @param {Click["target"]} target */
const targetPath = ({ kind, id }) => `targets/${kind}/${encodeURIComponent(id)}`;

/**
 * A like's own route reads no other count, and has the error codes that pages expect of a board or a comment.
 * @param {Click["target"]} target
 * @param {string} reaction
 */
function reactionPath(target, reaction) {
  if (reaction === "like" && BUILT_IN.includes(target.kind)) {
    return `${target.kind}s/${encodeURIComponent(target.id)}/like`;
  }
  return `${targetPath(target)}/reactions/${encodeURIComponent(reaction)}`;
}

/**
 * Makes the server agree with a click, and gives what it then holds.
 * A guest whose token is refused cannot sign in again, so the click goes to a new guest.
 * @param {import("./session.js").Session} session
 * @param {Caller} caller
 * @param {Click} click
 */
export async function write(session, caller, click) {
  try {
    return await writeAs(session, caller, click);
  } catch (error) {
    if (!caller.guest || /** @type {import("./call.js").Failure} */ (error).status !== 401) throw error;
    [click.caller, click.makesGuest] = [undefined, true];
    click.caller = await within(click.deadline, session.becomeGuest(caller.server), error);
    return writeAs(session, click.caller, click);
  }
}

/**
 * @param {import("./session.js").Session} session
 * @param {Caller} caller
 * @param {Click} click
 * @returns {Promise<Stored>}
 */
async function writeAs(session, caller, { target, reaction, liked, group, deadline, cancel }) {
  const signal = AbortSignal.any([deadline, cancel.signal, AbortSignal.timeout(WRITE_MS)]);
  /** @param {string} name */
  const change = (name) => session.call(caller, liked ? "PUT" : "DELETE", reactionPath(target, name), signal);
  /** @param {Stored} stored */
  const ofGroup = ({ mine }) => mine.find((name) => group.includes(name));
  try {
    const reply = await change(reaction);
    if (!reply.mine) return { reactions: { like: reply.like_count }, mine: reply.liked ? ["like"] : [], likeOnly: true };
    // The click that would have replaced this other reaction was never sent.
    const other = !liked && ofGroup(reply);
    return other ? await change(other) : reply;
  } catch (error) {
    if (!UNCERTAIN.includes(/** @type {import("./call.js").Failure} */ (error).code)) throw error;
    for (const pause of CHECK_AFTER_MS) {
      await within(deadline, sleep(pause), error);
      const stored = await session.call(caller, "GET", targetPath(target), deadline).catch(() => null);
      if (stored?.mine && ofGroup(stored) === (liked ? reaction : undefined)) return stored;
    }
    throw error;
  }
}

/**
 * Sends a click from a page that is closing, and so can wait for no reply.
 * @param {Caller} caller
 * @param {Click} click
 * @param {string[]} held The reactions that the member may have on the server.
 */
export function writeNow(caller, { target, reaction, liked, group }, held) {
  const others = liked ? [] : held.filter((name) => group.includes(name));
  for (const name of new Set([reaction, ...others])) {
    // The click is still kept, so the next page makes up for a failure.
    send(caller, liked ? "PUT" : "DELETE", reactionPath(target, name)).catch(() => {});
  }
}
