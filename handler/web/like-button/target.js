/**
 * @typedef {Map<string, {group?: string, private?: boolean}>} Reactions A kind's reactions, by name.
 * @typedef {{state: "open" | "locked", reactions: Record<string, number>, mine?: string[]}} TargetJSON
 *
 * @typedef {object} Click
 * @property {string | null} choice The reaction that the member wants of a group. Null is none.
 * @property {import("./session.js").Session} session One member's click is never written with another's token.
 * @property {(last: boolean) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/** The kinds that have an attribute of their own, and routes of their own for their like. */
export const BUILT_IN = ["board", "comment"];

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
  /** @type {string[] | undefined} The server's word on the member's reactions, if there is a member. */
  mine;
  /** Whether it needs a lookup. */
  stale = true;

  /** @type {Map<string, Click>} The member's last click in each group, until the server has it. */
  #clicks = new Map();
  /** Grows at the end of each run of writes, which outdates a lookup in flight. */
  #writes = 0;
  /** @type {{heard?: TargetJSON | null, timer?: number} | undefined} Keeps the stream's counts back around a write. */
  #hold;
  #feed;
  #id;

  /**
   * @param {import("./feed.js").Feed} feed
   * @param {string} kind
   * @param {string} id
   */
  constructor(feed, kind, id) {
    super();
    this.#feed = feed;
    this.#id = encodeURIComponent(id);
    this.kind = kind;
    this.name = `${kind}:${id}`;
    this.query = `target=${kind}:${this.#id}`;
  }

  get writing() {
    return this.#clicks.size > 0;
  }

  /**
   * What a button shows: the server's state, with the member's last click on top.
   * @param {string} reaction
   */
  shown(reaction) {
    const count = this.counts.get(reaction);
    const stored = this.mine?.includes(reaction) ?? false;
    const click = this.#clicks.get(this.#groupOf(reaction));
    const liked = this.state !== "missing" && (click ? click.choice === reaction : stored);
    return { liked, count: count === undefined ? null : Math.max(0, count + Number(liked) - Number(stored)) };
  }

  /**
   * Begins a lookup, and gives the function that takes its answer.
   * @returns {(json: TargetJSON | null, reactions: Reactions) => void}
   */
  expect() {
    const writes = this.#writes;
    return (json, reactions) => {
      if (!this.stale || this.writing || this.#writes !== writes) return;
      this.#update({ ...publicFields(json), mine: json?.mine, reactions, stale: false });
    };
  }

  /** @param {TargetJSON | null} json from the stream */
  hear(json) {
    if (this.#hold) {
      this.#hold.heard = json; // Nothing tells whether it includes the write.
    } else if (json && (this.state === "missing" || this.state === "loading")) {
      this.#lookUpAgain(); // It has just appeared, and the stream does not say what the member gave it.
    } else {
      this.#update(publicFields(json));
    }
  }

  /**
   * Flips a reaction at once, which clears the others of its group. Gives true when
   * the server has the click, and false if a later one in the group takes its place.
   * @param {string} reaction
   * @returns {Promise<boolean>}
   */
  toggle(reaction) {
    const { writing } = this;
    const group = this.#groupOf(reaction);
    const choice = this.shown(reaction).liked ? null : reaction;
    return new Promise((resolve, reject) => {
      this.#clicks.get(group)?.resolve(false);
      this.#clicks.set(group, { choice, session: this.#feed.session, resolve, reject });
      this.#update({});
      if (!writing) this.#writeClicks();
    });
  }

  /** @param {string} reaction One without a group is a group of its own. No name has a space. */
  #groupOf(reaction) {
    return this.reactions?.get(reaction)?.group ?? `only ${reaction}`;
  }

  /** Writes until the server has every click. One write is in flight at a time, so no reply is older than the last. */
  async #writeClicks() {
    const hold = (this.#hold ??= {});
    clearTimeout(hold.timer);
    // A Map's iterator also visits the groups that are clicked meanwhile.
    for (const group of this.#clicks.keys()) {
      const last = () => /** @type {Click} */ (this.#clicks.get(group));
      try {
        for (;;) {
          const { choice, session } = last();
          const stored = this.mine?.filter((reaction) => this.#groupOf(reaction) === group) ?? [];
          if (choice ? stored.includes(choice) : stored.length === 0) break;
          await this.#write(session, choice ? "PUT" : "DELETE", choice ?? stored[0]);
        }
        last().resolve(true);
      } catch (error) {
        this.stale = true; // It may have been applied all the same.
        last().reject(error);
      }
      this.#clicks.delete(group);
      this.#update({});
    }
    this.#writes++;
    hold.timer = setTimeout(() => this.#settle(hold.heard), SETTLE_MS);
  }

  /**
   * @param {import("./session.js").Session} session
   * @param {string} method
   * @param {string} reaction
   */
  async #write(session, method, reaction) {
    if (reaction === "like" && BUILT_IN.includes(this.kind)) {
      // This route reads no other count, and has the error codes that pages expect of a board or a comment.
      const reply = await (await session.call(method, `${this.kind}s/${this.#id}/like`)).json();
      const others = this.mine?.filter((name) => name !== reaction) ?? [];
      this.#update({ counts: this.counts.set(reaction, reply.like_count), mine: reply.liked ? [...others, reaction] : others });
    } else {
      const reply = await (await session.call(method, `targets/${this.kind}/${this.#id}/reactions/${reaction}`)).json();
      this.#update({ counts: new Map(Object.entries(reply.reactions)), mine: reply.mine });
    }
  }

  /** @param {TargetJSON | null | undefined} heard the stream's last event since the write began */
  #settle(heard) {
    this.#hold = undefined;
    // A stream that said nothing is down, or saw no change: the write was private, or another cancelled it out.
    if (heard === undefined || this.stale) this.#lookUpAgain();
    else this.hear(heard);
  }

  #lookUpAgain() {
    this.stale = true;
    this.#feed.restart();
  }

  /** @param {Partial<Pick<Target, "reactions" | "state" | "counts" | "mine" | "stale">>} fields */
  #update(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("update"));
  }
}
