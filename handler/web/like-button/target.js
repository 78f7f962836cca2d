/** A write has normally shown on the stream after this long. */
const SETTLE_MS = 1000;

/**
 * A target's name in a query, and among the targets of a page.
 * @param {string} kind
 * @param {string} id
 */
export function queryOf(kind, id) {
  return `${kind}=${encodeURIComponent(id)}`;
}

/** Target is a board or a comment as the page knows it. All its buttons share it. */
export class Target extends EventTarget {
  buttons = 0;
  /** @type {number | null} The server's count: null until it is known, and if there is no such target. */
  count = null;
  /** @type {boolean | undefined} The server's word on the member's like, if there is a member. */
  liked;
  /** @type {boolean | undefined} What the member last asked for, while that is being written. */
  wanted;
  /** Whether it needs a lookup. */
  stale = true;

  /** Grows at the end of each write, which outdates a lookup in flight. */
  #writes = 0;
  /** @type {{heard?: number | null, timer?: number} | undefined} Keeps the stream's count back around a write. */
  #hold;
  #feed;
  #path;

  /**
   * @param {import("./feed.js").Feed} feed
   * @param {string} kind
   * @param {string} id
   */
  constructor(feed, kind, id) {
    super();
    this.#feed = feed;
    this.#path = `${kind}s/${encodeURIComponent(id)}/like`;
    this.query = queryOf(kind, id);
  }

  /** What a button shows: the server's state, with the member's last click on top. */
  get shown() {
    const liked = this.wanted ?? this.liked ?? false;
    const click = Number(liked) - Number(this.liked ?? false);
    return { liked, count: this.count === null ? null : Math.max(0, this.count + click) };
  }

  /**
   * Begins a lookup, and gives the function that takes its answer.
   * @returns {(count: number | null, liked: boolean | undefined) => void}
   */
  expect() {
    const writes = this.#writes;
    return (count, liked) => {
      if (this.stale && this.wanted === undefined && this.#writes === writes) this.#update({ count, liked, stale: false });
    };
  }

  /** @param {number | null} count from the stream */
  hear(count) {
    if (this.#hold) {
      this.#hold.heard = count; // Nothing tells whether it includes the write.
    } else if (this.count === null && count !== null) {
      this.#lookUpAgain(); // It was just created, and the stream does not say who likes it.
    } else {
      this.#update({ count });
    }
  }

  /**
   * Flips the like at once, and writes until the server agrees with the last
   * click. Gives false at once if an earlier call is doing that already.
   */
  async toggle() {
    const writing = this.wanted !== undefined;
    this.#update({ wanted: !this.shown.liked });
    if (writing) return false;

    const hold = (this.#hold ??= {});
    clearTimeout(hold.timer);
    const { session } = this.#feed;
    try {
      // One member's clicks are never written with the next one's token.
      while (this.wanted !== this.liked) {
        const reply = await (await session.call(this.wanted ? "PUT" : "DELETE", this.#path)).json();
        this.#update({ liked: reply.liked, count: reply.like_count });
      }
      return true;
    } catch (error) {
      this.stale = true; // It may have been applied all the same.
      throw error;
    } finally {
      this.#writes++;
      this.#update({ wanted: undefined });
      hold.timer = setTimeout(() => this.#settle(hold.heard), SETTLE_MS);
    }
  }

  /** @param {number | null | undefined} heard the stream's last count since the write began */
  #settle(heard) {
    this.#hold = undefined;
    // A stream that said nothing is down, or saw the write and another cancel out.
    if (heard === undefined || this.stale) this.#lookUpAgain();
    else this.#update({ count: heard });
  }

  #lookUpAgain() {
    this.stale = true;
    this.#feed.restart();
  }

  /** @param {Partial<Pick<Target, "count" | "liked" | "wanted" | "stale">>} fields */
  #update(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("update"));
  }
}
