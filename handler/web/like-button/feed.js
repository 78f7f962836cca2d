import { Target, queryOf } from "./target.js";

export const KINDS = ["board", "comment"];

const MAX_IDS = 200;
/** Proxies commonly refuse a request line over 8 KiB. */
const MAX_QUERY = 7500;
/** HTTP/1.1 gives a browser six connections to a server, and writes need some. */
const MAX_STREAMS = 3;
/** The server sends a heartbeat every 15 s. */
const SILENCE_MS = 40_000;
const MIN_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;
/** A stream that has lasted this long was no failure. */
const HEALTHY_MS = 5000;

/**
 * Splits targets into groups that each fit in one request.
 * @param {Target[]} targets
 */
function inGroups(targets) {
  /** @type {{targets: Target[], query: string}[]} */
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

/** Feed keeps all the targets of a page up to date: it looks them up together, and then follows them on one stream. */
export class Feed {
  /** @type {Map<string, Target>} */
  #targets = new Map();
  #running = new AbortController();
  #timer = 0;
  #startedAt = -Infinity;
  #failures = 0;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    // A hidden tab gives its connections back.
    document.addEventListener("visibilitychange", () => this.refresh());
    window.addEventListener("online", () => this.refresh());
  }

  /**
   * @param {string} kind
   * @param {string} id
   */
  follow(kind, id) {
    let target = this.#targets.get(queryOf(kind, id));
    if (!target) {
      target = new Target(this, kind, id);
      this.#targets.set(target.query, target);
      this.restart();
    }
    target.buttons++;
    return target;
  }

  /** @param {Target} target is dropped only at the next start, so a button that is moved keeps its state. */
  unfollow(target) {
    if (--target.buttons === 0) this.restart();
  }

  /** Starts again soon: after the buttons that arrive together, and at most twice a second. */
  restart(delay = Math.max(20, this.#startedAt + MIN_BACKOFF_MS - performance.now())) {
    this.#timer ||= setTimeout(() => this.#run(), delay);
  }

  /**
   * Restarts, and looks everything up again: the member may have liked things elsewhere.
   * @param {number} [delay]
   */
  refresh(delay) {
    for (const target of this.#targets.values()) target.stale = true;
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.restart(delay);
  }

  async #run() {
    this.#timer = 0;
    this.#startedAt = performance.now();
    this.#running.abort();
    const running = (this.#running = new AbortController());
    for (const target of this.#targets.values()) {
      if (target.buttons === 0 && target.wanted === undefined) this.#targets.delete(target.query);
    }
    if (this.#targets.size === 0 || document.hidden) return;

    const targets = [...this.#targets.values()];
    let retryAfter = 0;
    try {
      // In this order, a stream's counts are never older than the lookup's.
      await Promise.all(inGroups(targets.filter((target) => target.stale)).map((group) => this.#lookUp(group)));
      const newest = inGroups(targets.reverse()).slice(0, MAX_STREAMS);
      await Promise.race(newest.map((group) => this.#listen(group.query, running.signal)));
    } catch (error) {
      retryAfter = /** @type {{retryAfter?: number} | undefined} */ (error)?.retryAfter ?? 0;
    }
    if (running.signal.aborted) return;
    running.abort();

    if (performance.now() - this.#startedAt > HEALTHY_MS) this.#failures = 0;
    // The jitter keeps the clients of a restarted server from all coming back at once.
    const backoff = Math.min(MAX_BACKOFF_MS, MIN_BACKOFF_MS * 2 ** this.#failures++) * (1 + Math.random() / 2);
    this.refresh(Math.max(backoff, retryAfter * 1000));
  }

  /** @param {{targets: Target[], query: string}} group */
  async #lookUp({ targets, query }) {
    const { session } = this;
    const answers = targets.map((target) => target.expect());
    /** @type {Record<string, {id: string, like_count: number, liked?: boolean}[]>} */
    const reply = await (await session.call("GET", `counts?${query}`)).json();
    if (session !== this.session) return;
    const found = new Map(KINDS.flatMap((kind) => reply[`${kind}s`].map((counts) => [queryOf(kind, counts.id), counts])));
    targets.forEach((target, i) => {
      const counts = found.get(target.query);
      answers[i](counts?.like_count ?? null, counts?.liked);
    });
  }

  /**
   * Reads a stream to its end. EventSource will not do: it cannot send a token.
   * @param {string} query
   * @param {AbortSignal} signal
   */
  async #listen(query, signal) {
    const silent = new AbortController();
    let watchdog = setTimeout(() => silent.abort(), SILENCE_MS);
    try {
      const { body } = await this.session.call("GET", `events?${query}`, AbortSignal.any([signal, silent.signal]));
      const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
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
    const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
    if (!name) return; // A heartbeat.
    // The event for a deleted target has a kind, and no count.
    const { kind = name, id, like_count: count = null } = JSON.parse(data);
    this.#targets.get(queryOf(kind, id))?.hear(count);
  }
}
