// The buttons and bars call likelock as a member or a guest, with a token. Everything else on this page
// stands in for an application's backend, which is why it may hold the API key.

const API_KEY = "dev";
const REQUEST_MS = 10_000;
const POLL_MS = 1500;

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const LikeButton = /** @type {typeof import("../like-button/button.js").LikeButton} */ (await customElements.whenDefined("like-button"));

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

/** @param {string} id a template's */
export function copyOf(id) {
  const template = /** @type {HTMLTemplateElement} */ (find(`#${id}`));
  return /** @type {HTMLElement} */ (document.importNode(find("*", template.content), true));
}

/**
 * Makes a list show these items in this order. An item keeps its element, and so what is open or focused in it.
 * @template {{id: string}} T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} create
 * @param {(element: HTMLElement, item: T) => void} update
 */
export function showList(list, items, create, update) {
  const old = new Map([...list.children].map((child) => [child.getAttribute("data-id"), /** @type {HTMLElement} */ (child)]));
  for (const [id, element] of old) if (!items.some((item) => item.id === id)) element.remove();
  let focused = document.activeElement;
  focused = focused?.shadowRoot?.activeElement ?? focused;
  for (const [i, item] of items.entries()) {
    const element = old.get(item.id) ?? create(item);
    element.dataset.id = item.id;
    update(element, item);
    if (list.children[i] !== element) list.insertBefore(element, list.children[i] ?? null);
  }
  // An element that is moved loses the focus.
  if (document.activeElement === document.body && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/**
 * Sets a text only if it differs, or a screen reader would announce it at every poll.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} within
 */
export function say(selector, text, within = document) {
  const element = find(selector, within);
  if (element.textContent !== text) element.textContent = text;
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
    /** Whether its cause is an outage, which ends without the user doing anything. */
    this.outage = code === "no_reply" || status >= 500;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function backend(method, path, body) {
  let response, reply;
  try {
    const headers = { Authorization: `Bearer ${API_KEY}` };
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(REQUEST_MS) });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    throw new Problem({});
  }
  if (!response.ok) throw new Problem(reply);
  return reply;
}

/** @type {Set<string>} The forms whose problem is an outage. */
const waiting = new Set();

/**
 * Runs what a form asks for, and says in the form if that fails. Typing takes the message away.
 * @param {string} form a selector
 * @param {(text: string, field: HTMLInputElement) => Promise<unknown>} work gets the form's one field, if it has one.
 */
export function onSubmit(form, work) {
  const field = /** @type {HTMLInputElement} */ (find(`${form} input`));
  find(form).addEventListener("input", () => clearProblem(form));
  find(form).addEventListener("submit", (event) => {
    event.preventDefault();
    clearProblem(form);
    work(field?.value.trim(), field).catch((error) => {
      say(`${form} .problem`, error.message);
      if (error.outage) waiting.add(form);
    });
  });
}

/** @param {string} form a selector */
export function clearProblem(form) {
  waiting.delete(form);
  say(`${form} .problem`, "");
}

/**
 * Repeats these reads while the page is visible. The page says so for as long as one of them
 * fails. Once a whole round has worked, the outage that a form met before it is over too.
 * @param {(() => Promise<unknown>)[]} reads
 */
export async function poll(...reads) {
  for (;;) {
    if (!document.hidden) {
      const earlier = [...waiting];
      const failed = (await Promise.allSettled(reads.map((read) => read()))).find((result) => result.status === "rejected");
      say("#outage", failed ? `${failed.reason.message} What you see may be out of date, and this page keeps trying.` : "");
      if (!failed) for (const form of earlier) if (waiting.has(form)) clearProblem(form);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
