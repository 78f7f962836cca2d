import { backoff, Failure, MIN_BACKOFF_MS, send, sleep, WAIT_MS, within } from "./call.js";
import { GUEST_KEY, Guests } from "./guests.js";

/**
 * The member's JWT, or a function that gives it. Null is nobody.
 * @typedef {string | null | ((ask: {refresh: boolean}) => Promise<string | null> | string | null)} TokenSource
 * @typedef {import("./call.js").Caller} Caller
 */

/** After this many retries, a token function that keeps failing is asked only when there is a reason, such as a click. */
const MAX_TOKEN_RETRIES = 5;

export const tokenIsLate = () => new Failure("no_token", "the token function failed: it did not answer");

/**
 * @param {string} server
 * @returns {Caller}
 */
export const nobodyAt = (server) => ({ server, token: null, member: null });

/**
 * @param {string} server
 * @param {import("./guests.js").Guest} guest
 * @returns {Caller}
 */
const guestCaller = (server, { token, member_id: id }) => ({ server, token, member: JSON.stringify(id), guest: true });

/**
 * Reads whom a token names, only to notice a change of member: the server checks it.
 * Any other text, such as a login page, is nobody, and is never sent.
 * @param {string} server
 * @param {unknown} answer
 * @returns {Caller & {malformed?: boolean}}
 */
function callerOf(server, answer) {
  const nobody = nobodyAt(server);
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
 * Session alone knows who is signed in, which for a visitor may be a guest. It sends
 * "change" when that is someone else, and whatever the page holds about the last member must then go.
 * It sends "token" when it has a token again, after reads have gone without one.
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
  /** @type {string | undefined} A token that the server refused, and that could not be renewed. */
  #refused;
  #failures = 0;
  #retry = 0;
  #guests = new Guests();

  constructor() {
    super();
    // Another tab of the site has made or dropped a guest.
    window.addEventListener("storage", ({ key }) => (key === null || key.startsWith(GUEST_KEY)) && this.#noticeGuest());
  }

  get guestID() {
    return this.#guests.get(this.#server)?.member_id ?? null;
  }

  get server() {
    return this.#server;
  }

  /** The caller, as far as it is known without waiting. */
  get present() {
    return this.#caller;
  }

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
    this.#become(typeof source === "function" ? undefined : this.#orGuest(callerOf(server, source)));
  }

  /**
   * Gives this browser's guest, and makes one if there is none.
   * @param {string} server
   */
  async becomeGuest(server) {
    const guest = await this.#guests.obtain(server);
    this.#noticeGuest();
    return guestCaller(server, guest);
  }

  forgetGuest(server = this.#server) {
    this.#guests.forget(server);
    this.#noticeGuest();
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
  async ask(refresh = this.#refused !== undefined) {
    const turn = ++this.#asked;
    let { caller, failure } = await this.#callSource(refresh);
    if (this.member && (failure || caller.malformed)) {
      // One bad reply of the site should neither sign a member out nor cost their click.
      await sleep(MIN_BACKOFF_MS);
      if (turn > this.#answered) ({ caller, failure } = await this.#callSource(refresh));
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
  async call(caller, method, path, signal) {
    try {
      return await send(caller, method, path, signal);
    } catch (error) {
      if (/** @type {Failure} */ (error).status !== 401) throw error;
      // A late refusal of an earlier guest must not drop the one who has replaced them.
      if (caller.guest && this.#guests.get(caller.server)?.token === caller.token) this.forgetGuest(caller.server);
      if (caller.guest || typeof this.#source !== "function") throw error;
      // Requests that are refused together share one renewal.
      this.#renewal ??= this.ask(true).finally(() => (this.#renewal = undefined));
      const renewed = await (signal ? within(signal, this.#renewal, tokenIsLate()) : this.#renewal);
      if (!renewed.member || renewed.member !== caller.member) throw error;
      return send({ ...caller, token: renewed.token }, method, path, signal);
    }
  }

  /**
   * Reads as the present caller, or as a visitor if no good token can be had: the counts may be public.
   * @param {string} path
   * @param {AbortSignal} [signal]
   */
  async read(path, signal) {
    const caller = await this.caller();
    const { token } = caller;
    try {
      if (token !== this.#refused) return await this.call(caller, "GET", path, signal);
    } catch (error) {
      const { status, code } = /** @type {Failure} */ (error);
      if (!token || (status !== 401 && code !== "no_token")) throw error;
    }
    const reply = await send({ ...caller, token: null }, "GET", path, signal);
    if (!caller.guest) this.#refused = token ?? undefined;
    return reply;
  }

  /** @param {boolean} refresh */
  async #callSource(refresh) {
    const [server, source] = [this.#server, this.#source];
    try {
      const answer = Promise.resolve(typeof source === "function" ? source({ refresh }) : source);
      const late = new Error("it did not answer");
      return { caller: this.#orGuest(callerOf(server, await within(AbortSignal.timeout(WAIT_MS), answer, late))) };
    } catch (cause) {
      const reason = cause instanceof Error ? cause.message : cause;
      const failure = new Failure("no_token", `the token function failed: ${reason}`, { cause });
      return { caller: callerOf(server, null), failure };
    }
  }

  /**
   * @param {ReturnType<typeof callerOf>} caller gives way to the browser's guest if it is nobody.
   * @returns {ReturnType<typeof callerOf>}
   */
  #orGuest(caller) {
    const guest = caller.member ? undefined : this.#guests.get(caller.server);
    return guest ? { ...caller, ...guestCaller(caller.server, guest) } : caller;
  }

  /** Follows a change of the browser's guest, unless a member is signed in. */
  #noticeGuest() {
    if (this.#caller?.guest || this.member === null) this.#become(this.#orGuest(nobodyAt(this.#server)));
  }

  /** @param {Caller | undefined} caller */
  #become(caller) {
    const same = caller?.member === this.member && caller?.server === this.#caller?.server;
    const wasRefused = this.#refused !== undefined;
    this.#caller = caller;
    this.#refused = undefined;
    if (!same) this.dispatchEvent(new Event("change"));
    else if (wasRefused) this.dispatchEvent(new Event("token"));
  }
}
