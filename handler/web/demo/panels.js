import { backend, counted, fill, find, LikeButton, nullOn, number, onSubmit, poll, say } from "./page.js";
import { titleOf } from "./posts.js";

const DAYS = 14;
const CHANGES_SHOWN = 5;
const CHANGES_READ = 1000;

/** @type {Map<string, string>} */
const drawn = new Map();

/**
 * Fills a list. One that is unchanged is left alone, so that a screen reader keeps its place in it.
 * @template T
 * @param {string} selector
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
function showList(selector, items, draw) {
  if (drawn.get(selector) === JSON.stringify(items)) return;
  drawn.set(selector, JSON.stringify(items));
  find(selector).replaceChildren(...items.map(draw));
}

/**
 * @param {string} selector
 * @param {{name: string, count: number}[]} items highest first
 */
function showRanking(selector, items) {
  showList(selector, items, ({ name, count }) => {
    const item = fill("rank", { ".name": name, ".count": number.format(count) });
    item.style.setProperty("--share", `${(100 * count) / items[0].count}%`);
    return item;
  });
}

async function showSearches() {
  /** @type {{items: {keyword: string, count: number}[]}} */
  const { items } = await backend("GET", "api/v1/rankings/searches");
  showRanking("#ranking", items.map(({ keyword, count }) => ({ name: keyword, count })));
}

async function showTrending() {
  /** @type {{items: {id: string, count: number}[]}} */
  const { items } = await backend("GET", "api/v1/rankings/targets?kind=board&by=like&window=24h&limit=5");
  showRanking("#trending", items.map(({ id, count }) => ({ name: titleOf(id), count })));
}

const dayName = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * @param {string} noun
 * @param {{day: string, count: number}[]} days
 */
function showChart(noun, days) {
  const most = Math.max(1, ...days.map(({ count }) => count));
  say(`#${noun}s-total`, counted(days.reduce((sum, { count }) => sum + count, 0), noun));
  showList(`#${noun}s-by-day`, days, ({ day, count }) => {
    const bar = fill("bar", {});
    bar.title = bar.ariaLabel = `${dayName.format(new Date(day))}: ${counted(count, noun)}`;
    bar.style.setProperty("--share", `${(100 * count) / most}%`);
    return bar;
  });
}

async function showDays() {
  const choice = /** @type {HTMLSelectElement} */ (find("#charted"));
  const id = choice.value;
  if (!id) return;
  /** @type {{items: {day: string, views: number, reactions: {like: number}}[]} | null} */
  const reply = await backend("GET", `api/v1/targets/board/${encodeURIComponent(id)}/stats?days=${DAYS}`).catch(nullOn("target_not_found"));
  if (id !== choice.value) return;
  const days = reply?.items ?? [];
  showChart("like", days.map(({ day, reactions }) => ({ day, count: reactions.like })));
  showChart("view", days.map(({ day, views }) => ({ day, count: views })));
  say("#first-day", reply ? dayName.format(new Date(days[0].day)) : "This post has been deleted.");
}

/** @typedef {{type: string, at: string, kind: string, target_id: string, member_id?: string, reaction?: string}} Change */

/** @param {Change} change */
function lineOf({ type, at, kind, target_id: id, member_id: member = "", reaction }) {
  const did = { reaction_added: `added ${reaction} to`, reaction_removed: `took ${reaction} back from` }[type] ?? "Deleted:";
  const time = new Date(at).toLocaleTimeString("en", { hour12: false });
  return fill("change", { b: member, ".did": did, i: kind === "board" ? titleOf(id) : `${kind} ${id}`, time });
}

let after = "now";
let changesSeen = 0;
/** @type {Change[]} */
let latest = [];

/** Reads the change feed to its end, as an application's backend would. It turns the feed on if that is off. */
async function followChanges() {
  try {
    for (let more = true; more; ) {
      /** @type {{items: Change[], next_cursor: string}} */
      const { items, next_cursor: next } = await backend("GET", `api/v1/changes?after=${encodeURIComponent(after)}&limit=${CHANGES_READ}`);
      // The member may have clicked in another browser, or before the cursor was taken.
      if (after === "now" || items.some((change) => change.member_id === find("#member").textContent)) LikeButton.refresh();
      [after, more, changesSeen] = [next, items.length === CHANGES_READ, changesSeen + items.length];
      latest = [...items.reverse(), ...latest].slice(0, CHANGES_SHOWN);
      showList("#changes", latest, lineOf);
      say("#changes-total", counted(changesSeen, "change"));
    }
  } catch (error) {
    const { code } = /** @type {import("./page.js").Problem} */ (error);
    if (code === "changes_off") await backend("PUT", "api/v1/changes", { retention: "1h" });
    else if (code === "cursor_expired") say("#changes-note", "The feed no longer has some of the changes since this page was opened.");
    else throw error;
    after = "now";
    await followChanges();
  }
}

export function startPanels() {
  for (const work of [followChanges, showTrending, showDays, showSearches]) poll(work);
  // The poll reports a failure.
  find("#charted").addEventListener("change", () => showDays().catch(() => {}));
  onSubmit("#search", async (keyword, field) => {
    await backend("POST", "api/v1/searches", { keyword });
    field.select();
    await showSearches();
  });
}
