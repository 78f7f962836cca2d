// This module shows who reacts to an author, and how one-sided each of them is. That is what gives a voting ring away.

import { get, path } from "./api.js";
import { ban } from "./bans.js";
import { ask } from "./dialog.js";
import { badge, button, count, field, h, name, note, number, sum, textInput } from "./dom.js";
import { hereWith, link, memberLink } from "./links.js";
import { bar, selection, table } from "./parts.js";
import { makeVoids } from "./voids.js";

/** @typedef {import("./types.js").Exchange} Exchange */
/** @typedef {Exchange & {given: number, authors: number, share: number, oneSided: boolean}} Supporter */

/** The most rows that the server gives of who reacts to whom. */
export const exchangeLimit = 200;
/** Each row costs the server a query, so the view starts with few, and asks for them a few at a time. */
const firstRows = 25;
const callsAtOnce = 3;
/** Someone who has reacted once or twice is all on one side by chance, so they are not marked. */
const oneSidedFrom = { count: 3, share: 0.8 };

/** @param {Exchange} row @returns {Promise<Supporter>} */
async function weigh(row) {
  /** @type {{items: Exchange[]}} */
  const { items } = await get(path`members/${row.member_id}/given/to`, { limit: exchangeLimit });
  const given = Math.max(row.count, sum(items.map((each) => each.count)));
  const share = row.count / given;
  return { ...row, given, share, authors: items.length, oneSided: row.count >= oneSidedFrom.count && share >= oneSidedFrom.share };
}

/** @param {string} author @param {Supporter[]} chosen */
async function voidChosen(author, chosen) {
  const onlyHere = h("input", { type: "radio", name: "reach", checked: true });
  const reason = textInput({ maxLength: 1000, value: `Voting ring for ${author}` });
  const question = [
    h("p", {}, "Their reactions leave every count and ranking. Nobody is banned, and you can undo it."),
    h("label", "option", onlyHere, h("span", {}, `Only the ${count(sum(chosen.map((row) => row.count)), "reaction")} to `, name(author))),
    h("label", "option", h("input", { type: "radio", name: "reach" }),
      `All their public reactions: at least ${number(sum(chosen.map((row) => row.given)))}`),
    field("Reason", reason),
  ];
  if (!(await ask(`Void the reactions of ${count(chosen.length, "member")}`, question, "Void"))) return;
  await makeVoids(chosen.map((row) => ({
    request: { member_id: row.member_id, owner: onlyHere.checked ? author : null, since: null, reason: reason.value || null },
    size: onlyHere.checked ? row.count : row.given,
  })));
}

/** @param {Supporter[]} chosen */
async function banChosen(chosen) {
  const effect = h("p", {}, "Their new reactions will be refused. Those that they have made still count, unless you void them.");
  if (await ask(`Ban ${count(chosen.length, "member")}`, [effect], "Ban")) await ban(chosen.map((row) => row.member_id));
}

/** @param {string} author @param {URLSearchParams} params */
export async function supporters(author, params) {
  const limit = params.has("all") ? exchangeLimit : firstRows;
  /** @type {{items: Exchange[]}} */
  const { items } = await get(path`members/${author}/received/from`, { limit });
  /** @type {Supporter[]} */
  const rows = [];
  for (let i = 0; i < items.length; i += callsAtOnce) rows.push(...(await Promise.all(items.slice(i, i + callsAtOnce).map(weigh))));
  const marked = rows.filter((row) => row.oneSided);

  const ticks = selection((/** @type {Supporter} */ row) => row.member_id);
  const controls = rows.length > 0 && h("div", "controls",
    ticks.action("Void selected…", (chosen) => voidChosen(author, chosen), "primary"),
    ticks.action("Ban selected…", banChosen));
  const list = table(rows, [
    ticks.column,
    ["Member", (row) => [memberLink(row.member_id), row.oneSided && badge("one-sided", "warn")]],
    ["Reactions", (row) => `${number(row.count)} of ${number(row.given)}`, "number"],
    ["Share that goes here", (row) => bar(row.share, `${Math.round(100 * row.share)}%`, row.oneSided ? "warn" : "")],
    ["Authors reacted to", (row) => number(row.authors) + (row.authors === exchangeLimit ? "+" : ""), "number wide"],
    ["Score", (row) => number(row.score), "number wide"],
  ], "Nobody has reacted to their targets.");

  const finding = marked.length > 0
    ? h("div", "callout",
      h("p", {}, h("strong", {}, `${count(marked.length, "account")} ${marked.length === 1 ? "reacts" : "react"} to almost nobody else. `),
        `That is ${number(sum(marked.map((row) => row.score)))} of this member’s score, and may be a voting ring.`),
      button(`Select the ${marked.length} one-sided`, () => ticks.select((row) => row.oneSided)))
    : rows.length > 0 && note("None of these is one-sided. In a voting ring, accounts give nearly all their reactions to one author.");
  const more = items.length === firstRows && limit === firstRows && h("div", "more", link(`Show up to ${exchangeLimit}`, hereWith({ all: 1 })));
  return [controls, finding, list, more];
}
