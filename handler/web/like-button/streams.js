import { backoff, MIN_BACKOFF_MS } from "./call.js";

/** @typedef {{targets: import("./target.js").Target[], query: string}} Group The targets of one request. */

/** HTTP/1.1 gives a browser six connections to a server, for all its tabs together, and writes need some. */
export const MAX_STREAMS = 3;
/** The server sends a heartbeat every 15 s. */
const SILENCE_MS = 40_000;
/** While buttons keep arriving, the pause between two openings grows to this. */
const MAX_REOPEN_MS = 5000;
/** Streams that have lasted this long start the pauses anew. */
const HEALTHY_MS = 10_000;

/**
 * Runs a stream once one of the slots that all tabs share is free. It never ends if it gets none.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} stream
 */
function inSlot(signal, stream) {
  return new Promise((resolve, reject) => {
    // A page without HTTPS has no locks. Only one window has the focus.
    if (!navigator.locks) return void (document.hasFocus() && stream().then(resolve, reject));
    const taken = new AbortController();
    for (let slot = 0; slot < MAX_STREAMS; slot++) {
      const request = navigator.locks.request(`likelock stream ${slot}`, { signal: AbortSignal.any([signal, taken.signal]) }, async () => {
        if (taken.signal.aborted) return;
        taken.abort();
        await stream().then(resolve, reject);
      });
      request.catch(() => {}); // It was withdrawn, or the page may hold no locks. The feed polls what no stream covers.
    }
  });
}

/** Streams follows the feed's targets on /events. Counts do not depend on it: they only come sooner. */
export class Streams {
  /** @type {Set<string>} The targets that the present streams name, whether those are open yet or not. */
  #named = new Set();
  /** @type {Map<string, boolean>} The targets of the open streams, and whether each has had an event. */
  #heard = new Map();
  #running = new AbortController();
  #timer = 0;
  #openedAt = -Infinity;
  #openings = 0;
  #failures = 0;
  #feed;

  /** @param {import("./feed.js").Feed} feed */
  constructor(feed) {
    this.#feed = feed;
  }

  /**
   * A stream starts with the targets that exist, so it never tells of one that was deleted just before.
   * @param {import("./target.js").Target} target
   */
  covers({ name, state }) {
    return this.#heard.has(name) && (this.#heard.get(name) || state === "missing");
  }

  /** Opens the streams anew if they lack a target. One that has left the page is no reason to. */
  update() {
    const targets = this.#feed.live().flatMap((group) => group.targets);
    if (targets.length === 0) return this.close();
    if (targets.every(({ name }) => this.#named.has(name))) return;
    const pause = Math.min(MAX_REOPEN_MS, MIN_BACKOFF_MS * 2 ** this.#openings);
    this.#timer ||= setTimeout(() => this.#open(), Math.max(0, this.#openedAt + pause - performance.now()));
  }

  close() {
    this.#running.abort();
    this.#named.clear();
    this.#heard.clear();
    clearTimeout(this.#timer);
    this.#timer = 0;
  }

  async #open() {
    this.close();
    const { signal } = (this.#running = new AbortController());
    const healthy = () => performance.now() - this.#openedAt > HEALTHY_MS;
    this.#openings = healthy() ? 0 : this.#openings + 1;
    this.#openedAt = performance.now();
    const groups = this.#feed.live();
    this.#named = new Set(groups.flatMap(({ targets }) => targets.map(({ name }) => name)));
    const failure = await Promise.race(groups.map((group) => inSlot(signal, () => this.#listen(group, signal)))).catch((error) => error);
    if (signal.aborted) return;

    this.close();
    if (healthy()) this.#failures = 0;
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      this.#feed.refresh(); // Its lookup ends with a call of update.
    }, Math.max(backoff(this.#failures++), failure?.retryAfterMs ?? 0));
  }

  /**
   * Reads a stream to its end. EventSource will not do: it cannot send a token.
   * @param {Group} group
   * @param {AbortSignal} signal
   */
  async #listen({ targets, query }, signal) {
    const { session } = this.#feed;
    const silent = new AbortController();
    let watchdog = setTimeout(() => silent.abort(), SILENCE_MS);
    try {
      const body = await session.read(`events?${query}`, AbortSignal.any([signal, silent.signal]));
      signal.throwIfAborted();
      for (const { name } of targets) this.#heard.set(name, false);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (;;) {
        const { done, value } = await reader.read();
        if (done || signal.aborted) return;
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silent.abort(), SILENCE_MS);
        const events = (unfinished + value).split("\n\n");
        unfinished = events.pop() ?? "";
        for (const event of events) this.#receive(event);
      }
    } finally {
      clearTimeout(watchdog);
    }
  }

  /** @param {string} event */
  #receive(event) {
    const [, type, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
    if (type !== "target" && type !== "deleted") return; // A heartbeat.
    const json = JSON.parse(data);
    const name = `${json.kind}:${json.id}`;
    this.#heard.set(name, true);
    this.#feed.targets.get(name)?.hear(type === "target" ? json : null);
  }
}
