import { get } from "./api.js";
import { note, number } from "./dom.js";
import { chooseKind } from "./kind-choice.js";
import { href, link, memberLink, targetLink } from "./links.js";
import { bar, card, choice, columns, heading, table } from "./parts.js";

/** @typedef {{rank: number, kind: string, id: string, member_id: string, count: number}} Ranked */

/** @type {[string, string][]} */
const windows = [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"], ["all", "All time"]];

/** overviewView shows what is trending, and the top members. @type {import("./parts.js").View} */
export async function overviewView(params) {
  const { kind, names, reactions } = await chooseKind(params);
  const query = { kind, by: params.get("by") ?? "score", window: params.get("window") ?? "24h", limit: 15 };

  /** @param {string} route @param {import("./parts.js").Column<Ranked>} subject @param {string} empty */
  async function ranking(route, subject, empty) {
    /** @type {{items: Ranked[]}} */
    const { items } = await get(route, query);
    return table(items, [
      ["#", (item) => number(item.rank), "rank"],
      subject,
      [query.by, (item) => bar(item.count / items[0].count, number(item.count))],
    ], empty);
  }

  return [
    heading("Overview", ["What is gaining now. The ", link("front page", href("front", { kind })), " has the order that visitors see."], [
      choice("Kind", "kind", kind, names, { by: null }),
      choice("By", "by", query.by, [...new Set(["score", "views", ...reactions])]),
      choice("When", "window", query.window, windows),
    ]),
    await columns(
      card("Trending", async () => [
        note("Open a target to see who reacted, and to lock, hide or merge it."),
        await ranking("rankings/targets", ["Target", (item) => targetLink(item)], "Nothing is trending in this time."),
      ]),
      card("Top members", async () => [
        note("Suspect a voting ring? Open an author to see who reacts to them."),
        await ranking("rankings/members", ["Author", (item) => memberLink(item.member_id)], "No member’s targets gained anything in this time."),
        note("This list may be 30 seconds old."),
      ])),
  ];
}
