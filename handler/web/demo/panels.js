import { backend, copyOf, find, number, say, showList } from "./page.js";

/** The hammer has a board to itself, so that it changes no count of yours. */
const BOARD = "hammered";

export async function showSearches() {
  /** @type {{items: {keyword: string, count: number}[]}} */
  const { items } = await backend("GET", "api/v1/rankings/searches");
  showList(find("#searches"), items.map(({ keyword, count }) => ({ id: keyword, count })), () => copyOf("rank"), (row, { id, count }) => {
    say(".name", id, row);
    say(".count", number.format(count), row);
    row.style.setProperty("--share", `${(100 * count) / items[0].count}%`);
  });
}

/**
 * @param {string} keyword
 * @param {HTMLInputElement} field
 */
export async function search(keyword, field) {
  await backend("POST", "api/v1/searches", { keyword });
  field.select();
  await showSearches();
}

/**
 * @typedef {{ok: number, failed: number, unsent: number, per_second: number, p99_ms: number}} Figures
 * @typedef {{running: boolean, figures?: Figures, error?: string}} Burst
 */

/** @param {Burst} burst */
function describe({ running, figures, error }) {
  if (running) return "Hammering…";
  if (error) return `The run failed: ${error}.`;
  // A server that knows of no run has been restarted since this window saw one.
  if (!figures) return sessionStorage.getItem("hammering") ? "The run was cut short, since likelock was stopped." : "";
  const [ok, failed, rate, p99, unsent] = [figures.ok, figures.failed, figures.per_second, figures.p99_ms, figures.unsent].map(number.format);
  const cut = figures.unsent > 0 ? ` The run was cut short, with ${unsent} not sent.` : "";
  return `${ok} likes accepted and ${failed} failed, at ${rate} a second. The p99 latency was ${p99} ms.${cut}`;
}

/** @param {Burst} burst */
function draw(burst) {
  say("#burst", describe(burst));
  find("#hammer").ariaDisabled = String(burst.running);
  if (burst.running) sessionStorage.setItem("hammering", "yes");
  else if (burst.figures || burst.error) sessionStorage.removeItem("hammering");
}

/** The server runs the burst and keeps its figures, so they show after a reload, and in every window. */
export async function showBurst() {
  draw(await backend("GET", "demo/hammer"));
}

export async function hammer() {
  await backend("PUT", `api/v1/boards/${BOARD}`);
  draw(await backend("POST", `demo/hammer/${BOARD}`));
}
