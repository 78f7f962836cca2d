import { Target } from "./target.js";

/** @typedef {Map<string, import("./target.js").Reactions>} Kinds */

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
  /** @type {Kinds | undefined} The server's kinds, unless they must be read again. */
  #kinds;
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
   * @param {string} reaction
   */
  follow(kind, id, reaction) {
    const target = this.#targets.get(`${kind}:${id}`) ?? new Target(this, kind, id);
    this.#targets.set(target.name, target);
    // The kind or the reaction may be newer than the page.
    if (!this.#kinds?.get(kind)?.has(reaction)) this.#kinds = undefined;
    if (!target.reactions?.has(reaction)) {
      target.stale = true;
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
    this.#kinds = undefined;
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
      if (target.buttons === 0 && !target.writing) this.#targets.delete(target.name);
    }
    if (this.#targets.size === 0 || document.hidden) return;

    const all = [...this.#targets.values()];
    let retryAfter = 0;
    try {
      const kinds = (this.#kinds ??= await this.#readKinds());
      if (running.signal.aborted) return;
      // The server refuses a whole request for one kind that it lacks.
      for (const target of all) if (!kinds.has(target.kind)) target.expect()(null, new Map());
      const targets = all.filter((target) => kinds.has(target.kind));
      // In this order, a stream's counts are never older than the lookup's.
      await Promise.all(inGroups(targets.filter((target) => target.stale)).map((group) => this.#lookUp(group, kinds)));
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

  /** @returns {Promise<Kinds>} */
  async #readKinds() {
    /** @type {{items: {kind: string, reactions: Record<string, object>}[]}} */
    const { items } = await (await this.session.call("GET", "kinds")).json();
    return new Map(items.map(({ kind, reactions }) => [kind, new Map(Object.entries(reactions))]));
  }

  /**
   * @param {{targets: Target[], query: string}} group
   * @param {Kinds} kinds
   */
  async #lookUp({ targets, query }, kinds) {
    const { session } = this;
    const answers = targets.map((target) => target.expect());
    /** @type {{targets: ({kind: string, id: string} & import("./target.js").TargetJSON)[]}} */
    const reply = await (await session.call("GET", `counts?${query}`)).json();
    if (session !== this.session) return;
    const found = new Map(reply.targets.map((json) => [`${json.kind}:${json.id}`, json]));
    targets.forEach(({ name, kind }, i) => answers[i](found.get(name) ?? null, kinds.get(kind) ?? new Map()));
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
    if (name !== "target" && name !== "deleted") return; // A heartbeat.
    const json = JSON.parse(data);
    this.#targets.get(`${json.kind}:${json.id}`)?.hear(name === "target" ? json : null);
  }
}
