import { get } from "./api.js";
import { button, form, h, name, note, number, textInput } from "./dom.js";
import { bar, card, choice, heading, pagedTable, table } from "./parts.js";
import { change } from "./work.js";

/** @typedef {"keyword" | "word"} Unit */

/** @type {[string, string][]} */
const windows = [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["all", "All time"]];
const routes = { keyword: "searches/blocklist", word: "searches/blocked-words" };

/** @param {Unit} unit @param {string} text */
const block = (unit, text) => change({ method: "PUT", route: routes[unit], query: { [unit]: text } }, `Blocked the ${unit} “${text}”.`);

/** @param {Unit} unit @param {string} text */
const unblock = (unit, text) => change({ method: "DELETE", route: routes[unit], query: { [unit]: text } }, `Unblocked the ${unit} “${text}”.`);

/** @param {string} period */
async function popular(period) {
  /** @type {{items: {rank: number, keyword: string, count: number}[]}} */
  const { items } = await get("rankings/searches", { window: period, limit: 50 });
  return table(items, [
    ["#", (row) => number(row.rank), "rank"],
    ["Keyword", (row) => name(row.keyword)],
    ["Searches", (row) => bar(row.count / items[0].count, number(row.count))],
    ["Action", (row) => button("Block", () => block("keyword", row.keyword), { ariaLabel: `Block ${row.keyword}` }), "action"],
  ], "Nobody has searched in this time.");
}

/** @param {Unit} unit @param {string} about */
async function blocked(unit, about) {
  const input = textInput({ required: true, ariaLabel: `A ${unit} to block`, placeholder: `A ${unit}` });
  /** @type {import("./parts.js").Column<Record<Unit, string>>[]} */
  const layout = [
    [unit, (row) => name(row[unit])],
    ["Action", (row) => button("Unblock", () => unblock(unit, row[unit]), { ariaLabel: `Unblock the ${unit} ${row[unit]}` }), "action"],
  ];
  return [
    note(about),
    form(() => block(unit, input.value), h("div", "inline", input, h("button", {}, `Block the ${unit}`))),
    await pagedTable(routes[unit], {}, layout, `No ${unit} is blocked.`),
  ];
}

/** searchesView shows the popular searches, and blocks or unblocks keywords and words. @type {import("./parts.js").View} */
export async function searchesView(params) {
  const period = params.get("window") ?? "24h";
  const [ranking, keywords, words] = await Promise.all([
    card("Popular searches", () => popular(period)),
    card("Blocked keywords", () => blocked("keyword", "Keeps exactly this search out of the rankings.")),
    card("Blocked words", () => blocked("word", "Keeps out every search that has this word or phrase in it.")),
  ]);
  return [
    heading("Searches", "What is blocked is still counted, and comes back whole when you unblock it.", [choice("When", "window", period, windows)]),
    h("div", "columns", ranking, h("div", "stack", keywords, words)),
  ];
}
