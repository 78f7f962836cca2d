// This module keeps the API key, and makes every call to the server.

// The address is relative to the page, so that a proxy may serve likelock under a prefix.
const root = new URL("../api/v1/", document.baseURI);
const keyName = `likelock API key ${root.pathname}`;
const readLimit = 30_000;

/** The key is in sessionStorage, which ends with the tab. */
export const key = {
  get: () => sessionStorage.getItem(keyName),
  set: (/** @type {string} */ value) => sessionStorage.setItem(keyName, value),
  forget: () => sessionStorage.removeItem(keyName),
};

/** Problem is a call that failed. Its code is the server's, or "unreachable" if likelock itself did not answer. */
export class Problem extends Error {
  /** @param {number} status @param {string} code @param {string} message */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} error @param {...string} codes */
export const hasCode = (error, ...codes) => error instanceof Problem && codes.includes(error.code);

/** A member's token is a valid credential, and gets "forbidden". @param {unknown} error */
export const isWrongKey = (error) => hasCode(error, "unauthenticated", "forbidden");

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * path is a template tag that encodes each value as one part of a path.
 * @param {TemplateStringsArray} parts @param {...string} ids
 */
export function path(parts, ...ids) {
  // A browser resolves these however they are encoded, so the call would reach another route.
  const invalid = ids.find((id) => ["", ".", ".."].includes(id));
  if (invalid !== undefined) throw new Problem(400, "invalid_request", `An id cannot be “${invalid}”.`);
  return String.raw(parts, ...ids.map(encodeURIComponent));
}

/** @typedef {Record<string, string | number | string[] | null | undefined>} Query */

/** encode leaves out the parameters that have no value. @param {Query} query */
export function encode(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? ""].flat().map((value) => [name, String(value)]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
  return text && `?${text}`;
}

/**
 * call gives the reply's body, or throws a Problem.
 * @param {string} method
 * @param {string} route
 * @param {{query?: Query, body?: object, signal?: AbortSignal, credential?: string}} options
 * @returns {Promise<any>}
 */
export async function call(method, route, { query = {}, body, signal, credential = key.get() ?? "" } = {}) {
  // A header holds bytes, and fetch refuses a character that does not fit in one.
  const bytes = String.fromCharCode(...new TextEncoder().encode(credential));
  const headers = { Authorization: `Bearer ${bytes}`, ...(body && { "Content-Type": "application/json" }) };
  let status = 0;
  let reply;
  try {
    const response = await fetch(new URL(route + encode(query), root), { method, headers, body: JSON.stringify(body), signal });
    status = response.status;
    reply = status === 204 ? null : await response.json();
    if (response.ok) return reply;
  } catch {
    // There was no reply, or one from a proxy that is not JSON. Both are reported below.
  }
  if (typeof reply?.detail === "string") {
    throw new Problem(status, reply.code, `The server says: ${reply.detail}.`);
  }
  const cause = status ? `The reply had status ${status}, and was not likelock’s.` : "It may be down, or you may be offline.";
  throw new Problem(status, "unreachable", `The server cannot be reached. ${cause}`);
}

/** @param {string} route @param {Query} [query] */
export const get = (route, query) => call("GET", route, { query, signal: AbortSignal.timeout(readLimit) });

/** getIfExists gives null for a 404 of likelock's. @param {string} route */
export const getIfExists = (route) =>
  get(route).catch((error) => {
    if (hasCode(error, "target_not_found", "void_not_found")) return null;
    throw error;
  });
