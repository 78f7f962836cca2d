import { backoff, MIN_BACKOFF_MS } from "./call.js";
import { takeKept } from "./kept.js";
import { Reactions } from "./reactions.js";
import { MAX_STREAMS, Streams } from "./streams.js";
import { Target } from "./target.js";

/**
 * @typedef {Map<string, Reactions>} Kinds
 * @typedef {import("./streams.js").Group} Group
 * @typedef {import("./call.js").Failure} Failure
 */

const MAX_IDS = 200;
/** Proxies commonly refuse a request line over 8 KiB. */
const MAX_QUERY = 7500;
/** Buttons that arrive within this time share a lookup. */
const GATHER_MS = 20;
/** How often a live target is looked up while no stream covers it, or while its counts keep changing. */
const POLL_MS = 5000;

/**
 * Splits targets into groups that each fit in one request.
 * @param {Target[]} targets
 */
function inGroups(targets) {
  /** @type {Group[]} */
  const groups = [];
  for (const target of targets) {
    const last = groups.at(-1);
    if (last && last.targets.length < MAX_IDS && last.query.length + target.query.length < MAX_QUERY) {
      last.targets.push(target);
      last.query += `&${target.query}`;
    } else {
      groups.push({ targets: [target], query: target.query });
    }
  }
  return groups;
}

/** Feed holds all the targets of a page, and looks them up together. A lookup never waits for a stream, nor ends one. */
export class Feed {
  /** @type {Map<string, Target>} */
  targets = new Map();
  /** @type {Kinds | undefined} The server's kinds, unless they must be read again. */
  kinds;
  /** @type {Failure | undefined} Why the last lookup failed, if it did. */
  failure;
  #streams = new Streams(this);
  /** A stream does not say who reacted, so a site's tabs tell each other which targets they wrote to. */
  #tabs = new BroadcastChannel("likelock");
  #timer = 0;
  #dueAt = Infinity;
  #notBefore = 0;
  #recheckAt = -Infinity;
  #failures = 0;
  #polls = 0;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    session.addEventListener("change", () => {
      for (const target of this.targets.values()) target.forgetMember();
      this.#notBefore = 0; // Each member has a rate limit of their own.
      this.#restart();
      this.#sendKept();
    });
    session.addEventListener("token", () => this.refresh());
    window.addEventListener("pagehide", () => {
      for (const target of this.targets.values()) target.leave();
    });
    window.addEventListener("pageshow", ({ persisted }) => persisted && this.#sendKept());
    const resume = () => {
      if (!document.hidden && this.targets.size > 0) session.check();
      this.#restart();
    };
    document.addEventListener("visibilitychange", resume);
    window.addEventListener("online", resume);
    if (!navigator.locks) for (const type of ["focus", "blur"]) window.addEventListener(type, () => this.#restart());
    this.#tabs.onmessage = ({ data }) => this.lookUp([...this.targets.values()].filter(({ name }) => name === data));
    setInterval(() => this.#poll(), POLL_MS);
  }

  /**
   * @param {string} kind
   * @param {string} id
   * @param {string} reaction
   */
  follow(kind, id, reaction) {
    const target = this.targets.get(`${kind}:${id}`) ?? new Target(this, kind, id);
    this.targets.set(target.name, target);
    if (!target.reactions?.takes(reaction)) {
      // The kind or the reaction may be newer than the page.
      if (!this.kinds?.get(kind)?.takes(reaction)) this.kinds = undefined;
      this.lookUp([target]);
    }
    target.buttons++;
    return target;
  }

  /** @param {Target} target is dropped only at the next lookup, so a button that is moved keeps its state. */
  unfollow(target) {
    if (--target.buttons === 0) this.#schedule(GATHER_MS);
  }

  /** @param {Target} target has been written to. */
  announce(target) {
    this.#tabs.postMessage(target.name);
  }

  /** The targets to keep live. */
  live() {
    return this.#groups().slice(0, MAX_STREAMS);
  }

  /** The targets that have counts, newest first. A hidden tab has none, and so gives its connections back. */
  #groups() {
    return document.hidden ? [] : inGroups([...this.targets.values()].filter(({ reactions }) => reactions?.kindExists).reverse());
  }

  /** Looks up the live targets that no stream covers, and the next group of the older ones. */
  #poll() {
    if (this.#failures > 0) return;
    const older = this.#groups().slice(MAX_STREAMS);
    const next = older.length > 0 ? older[this.#polls++ % older.length].targets : [];
    const targets = [...this.live().flatMap((group) => group.targets), ...next];
    this.lookUp(targets.filter((target) => !this.#streams.covers(target)));
  }

  /** @param {Target[]} targets are looked up soon. */
  lookUp(targets) {
    for (const target of targets) target.stale = true;
    if (targets.length > 0) this.#schedule(GATHER_MS);
  }

  /** @param {Target} target is looked up soon, but a busy one only once in POLL_MS. */
  recheck(target) {
    const now = performance.now();
    if (this.#recheckAt < now) this.#recheckAt = Math.max(now + GATHER_MS, this.#recheckAt + POLL_MS);
    target.stale = true;
    this.#schedule(this.#recheckAt - now);
  }

  /** Looks everything up again: the member may have reacted elsewhere. */
  refresh() {
    this.kinds = undefined;
    this.lookUp([...this.targets.values()]);
  }

  /** Sends the member's clicks that an earlier page did not see to their end. */
  #sendKept() {
    const caller = this.session.present;
    if (!caller?.member) return;
    for (const kept of takeKept(caller)) {
      const target = this.follow(kept.kind, kept.id, kept.reaction);
      target.resume(kept, caller)
        .catch((error) => console.warn(`like-button: an earlier page's click was not saved: ${error.message}`))
        .finally(() => this.unfollow(target));
    }
  }

  #restart() {
    this.#streams.close();
    this.refresh();
  }

  /** @param {number} delay The earliest wish wins, so a new button does not wait out a backoff. */
  #schedule(delay) {
    const dueAt = Math.max(performance.now() + delay, this.#notBefore);
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#run(), dueAt - performance.now());
  }

  async #run() {
    this.#dueAt = Infinity;
    for (const target of this.targets.values()) {
      if (target.buttons === 0 && !target.writing) this.targets.delete(target.name);
    }
    // A target that is being written to asks again afterwards.
    const stale = () => [...this.targets.values()].filter((target) => target.stale && target.clicks.length === 0);
    try {
      if (!document.hidden && stale().length > 0) {
        this.#notBefore = performance.now() + MIN_BACKOFF_MS;
        const kinds = (this.kinds ??= await this.readKinds());
        // The server refuses a whole request for one kind that it lacks.
        for (const target of stale()) if (!kinds.has(target.kind)) target.expect()(null, new Reactions());
        await Promise.all(inGroups(stale()).map((group) => this.#readCounts(group, kinds)));
        this.#setFailure(undefined);
      }
      this.#failures = 0;
    } catch (error) {
      const failure = /** @type {Failure} */ (error);
      const { retryAfterMs = 0, code } = failure;
      this.#setFailure(failure);
      if (code === "kind_not_found") this.kinds = undefined;
      this.#notBefore = Math.max(this.#notBefore, performance.now() + retryAfterMs);
      this.#schedule(backoff(this.#failures++));
      return;
    }
    this.#streams.update();
  }

  /** @param {Failure | undefined} failure */
  #setFailure(failure) {
    if (failure?.code === this.failure?.code) return;
    this.failure = failure;
    if (failure) console.warn(`like-button: the counts could not be loaded: ${failure.message}`);
    for (const target of this.targets.values()) target.dispatchEvent(new Event("update"));
  }

  /** @returns {Promise<Kinds>} */
  async readKinds() {
    /** @type {{items: {kind: string, reactions: Record<string, object>, emoji: boolean}[]}} */
    const { items } = await this.session.read("kinds");
    return new Map(items.map((item) => [item.kind, new Reactions(item)]));
  }

  /**
   * @param {Group} group
   * @param {Kinds} kinds
   */
  async #readCounts({ targets, query }, kinds) {
    const answers = targets.map((target) => target.expect());
    try {
      /** @type {{targets: ({kind: string, id: string} & import("./target.js").TargetJSON)[]}} */
      const reply = await this.session.read(`counts?${query}`);
      const found = new Map(reply.targets.map((json) => [`${json.kind}:${json.id}`, json]));
      targets.forEach(({ name, kind }, i) => answers[i](found.get(name) ?? null, kinds.get(kind) ?? new Reactions()));
    } catch (error) {
      for (const target of targets) target.stale = true;
      throw error;
    }
  }
}
