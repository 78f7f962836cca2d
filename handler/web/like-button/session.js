/**
 * The member's JWT, or a function that gives it. Null is nobody.
 * @typedef {string | null | ((ask: {refresh: boolean}) => Promise<string | null> | string | null)} TokenSource
 */

const REQUEST_MS = 20_000;

/** Session calls the API as one member, or as nobody. */
export class Session {
  /** @type {Promise<string | null> | undefined} */
  #token;

  /**
   * @param {string} server
   * @param {TokenSource} source
   */
  constructor(server, source) {
    this.server = server;
    this.source = source;
  }

  /**
   * Gives a 2xx response, or throws. A token that is refused is renewed, once.
   * @param {string} method
   * @param {string} path
   * @param {AbortSignal} [signal] replaces the time limit
   */
  async call(method, path, signal) {
    /** @param {string | null} token */
    const send = (token) =>
      fetch(`${this.server.replace(/\/$/, "")}/api/v1/${path}`, {
        method,
        headers: token ? { Authorization: `Bearer ${token}` } : {},
        signal: signal ?? AbortSignal.timeout(REQUEST_MS),
        keepalive: method !== "GET", // A like outlives a page that is left right after the click.
      });
    const used = this.#token ?? this.#ask(false);
    let response = await send(await used);
    if (response.status === 401 && typeof this.source === "function") {
      // Requests that are refused together share one renewal.
      response = await send(await (this.#token && this.#token !== used ? this.#token : this.#ask(true)));
    }
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({}));
    throw Object.assign(new Error(problem.detail ?? `status ${response.status}`), {
      code: problem.code,
      retryAfter: Number(response.headers.get("Retry-After")) || 0,
    });
  }

  /** @param {boolean} refresh */
  #ask(refresh) {
    const { source } = this;
    /** @type {Promise<string | null>} */
    const token = new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error("the token function did not answer")), REQUEST_MS);
      Promise.resolve(typeof source === "function" ? source({ refresh }) : source).then(resolve, reject);
    });
    token.catch(() => (this.#token = undefined));
    return (this.#token = token);
  }
}
