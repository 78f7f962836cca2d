/**
 * Caller is whom a request is sent as, and where.
 * @typedef {{server: string, token: string | null, member: string | null, guest?: boolean}} Caller
 */

/** The longest wait for a lookup, for the token function, and for all of a click. */
export const WAIT_MS = 10_000;
export const MIN_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;

/** Failure is the only error that a request or a click ends with. */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {{status?: number, retryAfterMs?: number, cause?: unknown}} [more]
   */
  constructor(code, message, { status = 0, retryAfterMs = 0, cause } = {}) {
    super(message, { cause });
    this.code = code;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Waits for a promise, but fails with this error once the signal is aborted.
 * @template T
 * @param {AbortSignal} signal
 * @param {Promise<T>} promise
 * @param {unknown} error
 * @returns {Promise<T>}
 */
export function within(signal, promise, error) {
  return new Promise((resolve, reject) => {
    promise.then(resolve, reject);
    if (signal.aborted) reject(error);
    signal.addEventListener("abort", () => reject(error));
  });
}

/**
 * The jitter keeps the clients of a restarted server from all coming back at once.
 * @param {number} failures how many came before this one
 */
export const backoff = (failures) => Math.min(MAX_BACKOFF_MS, MIN_BACKOFF_MS * 2 ** failures * (1 + Math.random() / 2));

/**
 * Sends one request, and gives the JSON of a 2xx reply, or the body if that is a stream of events.
 * @param {Caller} caller
 * @param {string} method
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function send({ server, token }, method, path, signal = AbortSignal.timeout(WAIT_MS)) {
  let response;
  try {
    response = await fetch(`${server.replace(/\/$/, "")}/api/v1/${path}`, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal,
      keepalive: method !== "GET", // A like that has been sent outlives its page.
    });
    if (response.ok) return path.startsWith("events?") ? response.body : await response.json();
  } catch (cause) {
    throw new Failure("no_reply", "likelock did not answer", { cause });
  }
  const { status, headers } = response;
  const more = { status, retryAfterMs: 1000 * Number(headers.get("Retry-After")) || 0 };
  const problem = await response.json().catch(() => null);
  if (typeof problem?.code === "string" && typeof problem.detail === "string") throw new Failure(problem.code, problem.detail, more);
  throw new Failure("no_reply", `a proxy answered with status ${status} in place of likelock`, more);
}
