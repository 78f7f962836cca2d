import { backoff, Failure, MIN_BACKOFF_MS, REQUEST_MS, send, sleep } from "./call.js";

/**
 * The member's JWT, or a function that gives it. Null is nobody.
 * @typedef {string | null | ((ask: {refresh: boolean}) => Promise<string | null> | string | null)} TokenSource
 * @typedef {import("./call.js").Caller} Caller
 */

/** After this many retries, a token function that keeps failing is asked only when there is a reason, such as a click. */
const MAX_TOKEN_RETRIES = 5;

/**
 * Reads whom a token names, only to notice a change of member: the server checks it.
 * Any other text, such as a login page, is nobody, and is never sent.
 * @param {string} server
 * @param {unknown} answer
 * @returns {Caller & {malformed?: boolean}}
 */
function callerOf(server, answer) {
  const nobody = { server, token: null, member: null };
  if (!answer) return nobody;
  try {
    const token = String(answer).trim();
    const [, payload] = token.match(/^[\w-]+\.([\w-]+)\.[\w-]+$/) ?? [];
    const claims = JSON.parse(atob(payload.replaceAll("-", "+").replaceAll("_", "/")));
    return { server, token, member: JSON.stringify(claims.sub ?? { ...claims, exp: 0, iat: 0, nbf: 0, jti: 0 }) };
  } catch {
    console.warn("like-button: the token is not a JWT, so it is not sent. Give null for a visitor who is signed out.");
    return { ...nobody, malformed: true };
  }
}

/**
 * Session alone knows who is signed in. It sends "change" when that is someone
 * else, and whatever the page holds about the last member must then go.
 */
export class Session extends EventTarget {
  /** @type {Caller | undefined} Undefined until the token function has answered. */
  #caller;
  #server = "";
  /** @type {TokenSource} */
  #source = null;
  /** The calls of the token function are numbered, so that a late answer never replaces a newer one. */
  #asked = 0;
  #answered = 0;
  /** @type {Promise<unknown> | undefined} */
  #first;
  /** @type {Promise<Caller> | undefined} */
  #renewal;
  #failures = 0;
  #retry = 0;

  /** Null for a visitor, and undefined while it is not known. */
  get member() {
    return this.#caller?.member;
  }

  /**
   * @param {string} server
   * @param {TokenSource} source
   */
  configure(server, source) {
    [this.#server, this.#source] = [server, source];
    this.#answered = ++this.#asked;
    this.#first = this.#renewal = undefined;
    this.#failures = 0;
    this.#become(typeof source === "function" ? undefined : callerOf(server, source));
  }

  /** Gives the present caller. Only the first use waits for the token function. */
  async caller() {
    while (!this.#caller) await (this.#first ??= this.check());
    return this.#caller;
  }

  /** Asks who is signed in, for the "change" that may follow. */
  check() {
    return this.ask().catch((/** @type {Failure} */ failure) => console.warn(`like-button: ${failure.message}`));
  }

  /**
   * Asks who is signed in now. A page cannot always tell us: it may have happened in another tab.
   * @returns {Promise<Caller>}
   */
  async ask(refresh = false) {
    const turn = ++this.#asked;
    let { caller, failure } = await this.#read(refresh);
    if (this.member && (failure || caller.malformed)) {
      // One bad reply of the site should neither sign a member out nor cost their click.
      await sleep(MIN_BACKOFF_MS);
      if (turn > this.#answered) ({ caller, failure } = await this.#read(refresh));
    }
    if (turn > this.#answered) {
      this.#answered = turn;
      clearTimeout(this.#retry);
      if (!failure && !caller.malformed) this.#failures = 0;
      else if (this.#failures < MAX_TOKEN_RETRIES) this.#retry = setTimeout(() => this.check(), backoff(this.#failures++));
      // Until a failing function recovers, a new page shows the counts as to a visitor.
      if (!failure || !this.#caller) this.#become(caller);
    }
    if (failure) throw failure;
    return caller;
  }

  /**
   * Sends a request as this caller, and never as another. A token that is refused is renewed, once.
   * @type {typeof send}
   */
  async call(caller, method, path, stream) {
    try {
      return await send(caller, method, path, stream);
    } catch (error) {
      if (/** @type {Failure} */ (error).status !== 401 || typeof this.#source !== "function") throw error;
      // Requests that are refused together share one renewal.
      const renewed = await (this.#renewal ??= this.ask(true).finally(() => (this.#renewal = undefined)));
      if (!renewed.member || renewed.member !== caller.member) throw error;
      return send({ ...caller, token: renewed.token }, method, path, stream);
    }
  }

  /** @param {boolean} refresh */
  async #read(refresh) {
    const [server, source] = [this.#server, this.#source];
    try {
      const answer = await new Promise((resolve, reject) => {
        setTimeout(reject, REQUEST_MS, new Error("it did not answer"));
        Promise.resolve(typeof source === "function" ? source({ refresh }) : source).then(resolve, reject);
      });
      return { caller: callerOf(server, answer) };
    } catch (cause) {
      const reason = cause instanceof Error ? cause.message : cause;
      return { caller: callerOf(server, null), failure: new Failure("no_token", `the token function failed: ${reason}`, { cause }) };
    }
  }

  /** @param {Caller | undefined} caller */
  #become(caller) {
    const same = caller?.member === this.member && caller?.server === this.#caller?.server;
    this.#caller = caller;
    if (!same) this.dispatchEvent(new Event("change"));
  }
}
