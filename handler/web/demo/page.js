// The buttons call likelock as a member, with a token. Everything else on this page
// stands in for an application's backend, which is why it may hold the API key.

const API_KEY = "dev";
const REQUEST_MS = 10_000;
const POLL_MS = 1500;

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const LikeButton = /** @type {typeof import("../like-button/element.js").LikeButton} */ (await customElements.whenDefined("like-button"));

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * Copies a template, and fills in its texts by selector.
 * @param {string} id
 * @param {Record<string, string>} texts
 */
export function fill(id, texts) {
  const template = /** @type {HTMLTemplateElement} */ (find(`#${id}`));
  const copy = /** @type {HTMLElement} */ (find("*", template.content).cloneNode(true));
  for (const [selector, text] of Object.entries(texts)) find(selector, copy).textContent = text;
  return copy;
}

/**
 * Sets a text only if it differs, or a screen reader would announce it at every poll.
 * @param {string} selector
 * @param {string} text
 */
export function say(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

/** Problem is a failed call, with a message for someone who has not read the API's manual. */
export class Problem extends Error {
  /** @param {{status?: number, code?: string, detail?: string}} reply */
  constructor({ status = 0, code = "no_reply", detail = "" }) {
    let message = `likelock refused: ${detail}.`;
    if (status >= 500) message = "likelock is too busy, or cannot reach PostgreSQL or Redis.";
    if (code === "no_reply") message = "likelock is not answering. Is likelock dev still running?";
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function backend(method, path, body, limitMs = REQUEST_MS) {
  let response, reply;
  try {
    const headers = { Authorization: `Bearer ${API_KEY}` };
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(limitMs) });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    throw new Problem({});
  }
  if (!response.ok) throw new Problem(reply);
  return reply;
}

/**
 * Makes a handler for the `catch` of a call, which gives null for one code.
 * @param {string} code
 */
export const nullOn = (code) => (/** @type {Problem} */ problem) => (problem.code === code ? null : Promise.reject(problem));

/**
 * Runs what a form asks for, and says in the form if that fails.
 * @param {string} selector
 * @param {(text: string, field: HTMLInputElement) => Promise<unknown>} work gets the form's one field, if it has one.
 */
export function onSubmit(selector, work) {
  const field = /** @type {HTMLInputElement} */ (find(`${selector} input`));
  find(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    say(`${selector} .problem`, "");
    work(field?.value.trim(), field).catch((error) => say(`${selector} .problem`, error.message));
  });
}

/** @type {Map<unknown, string>} The polls that are failing, and why. */
const failing = new Map();

/**
 * Repeats work while the page is visible. The page says so for as long as any such work fails.
 * @param {() => Promise<unknown>} work
 */
export async function poll(work) {
  for (;;) {
    if (!document.hidden) await work().then(() => failing.delete(work), (error) => failing.set(work, error.message));
    const [why] = failing.values();
    say("#outage", why ? `${why} What you see may be out of date, and this page keeps trying.` : "");
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
