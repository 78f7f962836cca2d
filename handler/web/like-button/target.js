import { write } from "./write.js";

/**
 * @typedef {Map<string, {group?: string, private?: boolean}>} Reactions A kind's reactions, by name.
 * @typedef {{state: "open" | "locked", reactions: Record<string, number>, mine?: string[]}} TargetJSON
 * @typedef {import("./write.js").Click} Click
 */

/** A write has normally shown on the stream after this long. */
const SETTLE_MS = 1000;

/** @param {TargetJSON | null} json null if the target is absent or hidden */
function publicFields(json) {
  return { state: json?.state ?? /** @type {const} */ ("missing"), counts: new Map(Object.entries(json?.reactions ?? {})) };
}

/** Target is a thing of any kind as the page knows it. The buttons of all its reactions share it. */
export class Target extends EventTarget {
  buttons = 0;
  /** @type {Reactions | undefined} Its kind's reactions, once it has been looked up. */
  reactions;
  /** @type {"loading" | "open" | "locked" | "missing"} */
  state = "loading";
  /** @type {Map<string, number>} The server's counts. A private reaction has none. */
  counts = new Map();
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

  /** The clicks under way of the member who is signed in. An earlier member's are still written, but not shown. */
  get clicks() {
    return this.#clicks.filter(({ member }) => member && member === this.#feed.session.member);
  }

  /** @param {string} reaction One without a group is a group of its own. No name has a space. */
  groupOf(reaction) {
    return this.reactions?.get(reaction)?.group ?? `only ${reaction}`;
  }

  /**
   * What a button shows: the server's state, with the member's last click on top.
   * @param {string} reaction
   */
  shown(reaction) {
    const count = this.counts.get(reaction);
    const stored = this.mine.includes(reaction);
    const click = this.clicks.filter((other) => this.groupOf(other.reaction) === this.groupOf(reaction)).at(-1);
    const liked = this.state !== "missing" && (click ? click.liked && click.reaction === reaction : stored);
    return { liked, count: count === undefined ? null : Math.max(0, count + Number(liked) - Number(stored)) };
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
      // An event that came meanwhile may be newer. If it is older, the stream sends another.
      this.#update({ ...(this.#events === events && publicFields(json)), mine: json?.mine ?? [], reactions });
    };
  }

  /** @param {TargetJSON | null} json from the stream */
  hear(json) {
    if (this.#hold) {
      this.#hold.heard = json; // Nothing tells whether it includes the write.
      return;
    }
    // The stream does not say what the member gave a target that has just appeared.
    if (json && this.state === "missing") this.#feed.lookUp([this]);
    this.#events++;
    this.#update({ ...publicFields(json), mine: json ? this.mine : [] });
  }

  /**
   * Flips a reaction at once, which clears the others of its group, and writes that.
   * A click is "outdated" by a later one in its group, or by a change of member.
   * @param {string} reaction
   * @returns {Promise<"saved" | "outdated" | "signed out">}
   */
  toggle(reaction) {
    const { session } = this.#feed;
    /** @type {Click} */
    const click = { target: this, reaction, liked: !this.shown(reaction).liked, caller: session.ask(), member: session.member };
    click.caller.then(({ member }) => {
      click.member = member;
      this.#update({});
    }, () => {}); // #save reports the failure.
    this.#clicks.push(click);
    clearTimeout((this.#hold ??= {}).timer);
    this.#update({});
    const saving = this.#writing.then(() => this.#save(click));
    this.#writing = saving.catch(() => {});
    return saving;
  }

  /** @param {Click} click the oldest */
  async #save(click) {
    const { session } = this.#feed;
    /** @param {Click} other */
    const replaces = (other) => other !== click && other.member === click.member && this.groupOf(other.reaction) === this.groupOf(click.reaction);
    const outdated = () => this.#clicks.some(replaces) || (click.member && session.member !== undefined && click.member !== session.member);
    try {
      const waiting = [...this.#clicks];
      await Promise.allSettled(waiting.map(({ caller }) => caller));
      if (waiting.some(replaces)) return "outdated";
      if (!(await click.caller).member) return "signed out";
      const { reactions, mine, likeOnly } = await write(session, click);
      this.counts = new Map([...this.counts, ...Object.entries(reactions)]);
      if (click.member === session.member) this.mine = likeOnly ? [...this.mine.filter((name) => name !== "like"), ...mine] : mine;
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
      if (this.#hold && this.#clicks.length === 0) this.#hold.timer = setTimeout(() => this.#settle(), SETTLE_MS);
    }
  }

  #settle() {
    const heard = this.#hold?.heard;
    this.#hold = undefined;
    // A stream that said nothing is down, or saw no change: the write was private, or another cancelled it out.
    if (heard === undefined || this.stale) this.#feed.lookUp([this]);
    else this.hear(heard);
  }

  /** @param {Partial<Pick<Target, "reactions" | "state" | "counts" | "mine">>} fields */
  #update(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("update"));
  }
}
