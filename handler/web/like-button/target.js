import { WAIT_MS, within } from "./call.js";
import { keep } from "./kept.js";
import { isEmoji } from "./reactions.js";
import { tokenIsLate } from "./session.js";
import { write, writeNow } from "./write.js";

/**
 * @typedef {import("./reactions.js").Reactions} Reactions
 * @typedef {{state: "open" | "locked", score: number, reactions: Record<string, number>, mine?: string[]}} TargetJSON
 * @typedef {import("./write.js").Click} Click
 */

/** A write has normally shown on the stream after this long. */
const SETTLE_MS = 1000;

/** @param {TargetJSON | null} json null if the target is absent or hidden */
function publicFields(json) {
  const state = json?.state ?? /** @type {const} */ ("missing");
  return { state, score: json?.score ?? null, counts: new Map(Object.entries(json?.reactions ?? {})) };
}

/** Target is a thing of any kind as the page knows it. The buttons of all its reactions share it. */
export class Target extends EventTarget {
  buttons = 0;
  /** @type {Reactions | undefined} Its kind's reactions, once it has been looked up. */
  reactions;
  /** @type {"loading" | "open" | "locked" | "missing"} */
  state = "loading";
  /** @type {Map<string, number>} The server's counts. A private reaction has none, and nor has an emoji that nobody gave. */
  counts = new Map();
  /** @type {number | null} */
  score = null;
  /** @type {string[]} The server's word on the reactions of the member who is signed in. */
  mine = [];
  /** Whether it needs a lookup. */
  stale = true;

  /** @type {Click[]} The clicks that have not ended, oldest first. */
  #clicks = [];
  /** @type {Promise<unknown>} Ends with the last of them. One write is in flight at a time, so no reply is older than the last. */
  #writing = Promise.resolve();
  /** Grows whenever something outdates the lookups in flight. */
  #version = 0;
  /** How many of the stream's events it has taken. */
  #events = 0;
  /** @type {{heard?: TargetJSON | null, timer?: number} | undefined} Keeps the stream's counts back around a write. */
  #hold;
  #feed;

  /**
   * @param {import("./feed.js").Feed} feed
   * @param {string} kind
   * @param {string} id
   */
  constructor(feed, kind, id) {
    super();
    this.#feed = feed;
    this.kind = kind;
    this.id = id;
    this.name = `${kind}:${id}`;
    this.query = `target=${kind}:${encodeURIComponent(id)}`;
  }

  get writing() {
    return this.#clicks.length > 0;
  }

  /** The clicks under way of the member who is signed in, or may be. An earlier member's are written, but not shown. */
  get clicks() {
    const { member } = this.#feed.session;
    if (member === null) return this.#clicks.filter(({ caller, makesGuest }) => !caller && makesGuest);
    return this.#clicks.filter(({ caller }) => !caller || caller.member === member);
  }

  /** @param {string} reaction Gives the last click under way in its group. */
  lastClick(reaction) {
    return this.clicks.filter((click) => this.#sameGroup(click.reaction, reaction)).at(-1);
  }

  /**
   * A reaction without a group is a group of its own.
   * @param {string} one
   * @param {string} other
   */
  #sameGroup(one, other) {
    const group = this.reactions?.get(one)?.group;
    return group ? group === this.reactions?.get(other)?.group : one === other;
  }

  /** @param {string} reaction */
  #namesInGroup(reaction) {
    return [...new Set([...(this.reactions?.keys() ?? []), reaction])].filter((name) => this.#sameGroup(name, reaction));
  }

  /**
   * What a button shows: the server's state, with the member's last click on top.
   * @param {string} reaction
   */
  shown(reaction) {
    const count = this.counts.get(reaction) ?? (isEmoji(reaction) && this.score !== null ? 0 : undefined);
    // A count of 0 shows, before any lookup, that the member took the reaction back elsewhere.
    const stored = this.mine.includes(reaction) && count !== 0;
    const click = this.lastClick(reaction);
    const liked = this.state !== "missing" && (click ? click.liked && click.reaction === reaction : stored);
    return { liked, count: count === undefined ? null : Math.max(0, count + Number(liked) - Number(stored)) };
  }

  /** The server's score, with the weights of the member's clicks on top. */
  shownScore() {
    let { score } = this;
    if (score === null) return null;
    for (const [name, { weight = 0 }] of this.reactions ?? []) score += weight * ((this.shown(name).count ?? 0) - (this.counts.get(name) ?? 0));
    return score;
  }

  forgetMember() {
    this.#version++;
    this.#update({ mine: [] });
  }

  /**
   * Begins a lookup, and gives the function that takes its answer.
   * @returns {(json: TargetJSON | null, reactions: Reactions) => void}
   */
  expect() {
    const [version, events] = [this.#version, this.#events];
    this.stale = false;
    return (json, reactions) => {
      if (this.clicks.length > 0 || this.#version !== version) return this.#feed.lookUp([this]);
      // A reply to a read without a token says nothing of the member.
      const mine = json ? (json.mine ?? this.mine) : [];
      // An event that came meanwhile may be newer. If it is older, the stream sends another.
      this.#update({ ...(this.#events === events && publicFields(json)), mine, reactions });
    };
  }

  /** @param {TargetJSON | null} json from the stream */
  hear(json) {
    if (this.#hold) {
      this.#hold.heard = json; // Nothing tells whether it includes the write.
      return;
    }
    // The stream does not say what the member gave a target that has just appeared, nor whose reaction moved a count.
    const moved = json && [...Object.keys(json.reactions), ...this.counts.keys()].some((name) => json.reactions[name] !== this.counts.get(name));
    if (json && this.state === "missing") this.#feed.lookUp([this]);
    else if (moved && this.#feed.session.member) this.#feed.recheck(this);
    this.#events++;
    this.#update({ ...publicFields(json), mine: json ? this.mine : [] });
  }

  /**
   * Shows a choice at once, which clears the others of its group, and writes it.
   * A click is "outdated" by a later one in its group, by a change of member, or by leaving the page.
   * @param {string} reaction
   * @param {boolean} liked
   * @param {import("./write.js").Clicker} clicker
   * @param {string[]} group
   * @returns {Promise<"saved" | "outdated" | "signed out">}
   */
  choose(reaction, liked, { caller, asking, makesGuest }, group = this.#namesInGroup(reaction)) {
    const { kind, id } = this;
    const { server } = this.#feed.session;
    const deadline = AbortSignal.timeout(WAIT_MS);
    const asked = within(deadline, asking, tokenIsLate());
    /** @type {Click} */
    const click = { target: this, reaction, liked, group, asked, caller, makesGuest, deadline, cancel: new AbortController() };
    const key = `${server} ${this.name} ${group}`;
    const kept = { kind, id, reaction, liked, group, key, server, member: caller?.member ?? null, at: Date.now() };
    let forget = keep(kept);
    asked.then((answer) => {
      if (click.left) return;
      click.caller = answer;
      if (answer.member !== kept.member) {
        forget();
        if (answer.member && !this.#isReplaced(click)) forget = keep({ ...kept, member: answer.member });
      }
      this.#update({});
    }, () => {}); // #save reports the failure.
    this.#clicks.push(click);
    clearTimeout((this.#hold ??= {}).timer);
    this.#update({});
    const saving = this.#writing.then(() => this.#save(click)).finally(() => click.left || forget());
    this.#writing = saving.catch(() => {});
    return saving;
  }

  /**
   * Takes up a click that an earlier page kept, unless this page has a newer one in its group.
   * @param {import("./kept.js").Kept} kept
   * @param {import("./call.js").Caller} caller
   */
  async resume({ reaction, liked, group }, caller) {
    const newer = this.#clicks.some((click) => !click.left && group.includes(click.reaction));
    if (!newer) await this.choose(reaction, liked, { caller, asking: Promise.resolve(caller) }, group);
  }

  /** Sends the last click of each group now, with the token at hand, since the page will not be there to wait. */
  leave() {
    const held = [...this.mine, ...this.#clicks.map(({ reaction }) => reaction)];
    for (const click of this.#clicks.filter(({ left }) => !left)) {
      const caller = click.caller ?? this.#feed.session.present;
      click.left = true;
      // The server drops a write that has not begun when its client goes, so that one cannot land after the last.
      if (this.#isReplaced(click)) click.cancel.abort();
      else if (!click.sent && caller?.member) writeNow(caller, click, held);
    }
  }

  /** @param {Click} click Gives the clicks in its group that came after it. */
  #after(click) {
    const later = this.#clicks.slice(this.#clicks.indexOf(click) + 1);
    return later.filter(({ reaction }) => this.#sameGroup(reaction, click.reaction));
  }

  /** @param {Click} click */
  #isReplaced(click) {
    const memberOf = (/** @type {Click} */ { caller }) => (caller ?? this.#feed.session.present)?.member;
    return this.#after(click).some((later) => memberOf(later) === memberOf(click));
  }

  /** @param {Click} click the oldest */
  async #save(click) {
    const { session } = this.#feed;
    // A guest whose token was dropped has not signed out, and should hear that the click failed.
    const dropped = () => click.caller?.guest && session.member === null;
    const memberChanged = () => click.caller?.member && session.present && click.caller.member !== session.member && !dropped();
    const outdated = () => click.left || this.#isReplaced(click) || memberChanged();
    try {
      // A later click replaces this one only if it is the same member's, which its token tells.
      const later = this.#after(click);
      await within(click.deadline, Promise.allSettled([click, ...later].map(({ asked }) => asked)), tokenIsLate());
      if (click.left || later.some(({ caller }) => caller?.member === click.caller?.member)) return "outdated";
      const caller = await click.asked;
      if (!caller.member) return "signed out";
      click.sent = true;
      const stored = await write(session, caller, click);
      this.#takeReply(stored, click.caller?.member === session.member);
      this.#feed.announce(this);
      return outdated() ? "outdated" : "saved";
    } catch (error) {
      this.stale = true; // The page may be wrong about the target.
      if (outdated()) return "outdated";
      throw error;
    } finally {
      this.#clicks.shift();
      this.#version++;
      this.#update({});
      if (!this.reactions) this.#feed.lookUp([this]); // The click put its first lookup off.
      if (this.#hold && !this.writing) this.#hold.timer = setTimeout(() => this.#settle(), SETTLE_MS);
    }
  }

  /**
   * @param {import("./write.js").Stored} stored
   * @param {boolean} own whether the write was made as the member who is signed in now
   */
  #takeReply({ reactions, score, mine, likeOnly }, own) {
    // The reply of a like's own route has no score, and says nothing of the other reactions.
    const gained = (this.reactions?.get("like")?.weight ?? 0) * (reactions.like - (this.counts.get("like") ?? 0));
    this.score = score ?? (this.score === null ? null : this.score + gained);
    this.counts = new Map([...(likeOnly ? this.counts : []), ...Object.entries(reactions)]);
    if (own) this.mine = [...(likeOnly ? this.mine.filter((name) => name !== "like") : []), ...mine];
  }

  #settle() {
    const heard = this.#hold?.heard;
    this.#hold = undefined;
    // A stream that said nothing is down, or saw no change: the write was private, or another cancelled it out.
    if (heard === undefined || this.stale) this.#feed.lookUp([this]);
    else this.hear(heard);
  }

  /** @param {Partial<Pick<Target, "reactions" | "state" | "score" | "counts" | "mine">>} fields */
  #update(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("update"));
  }
}
