import { get, getIfExists, path } from "./api.js";
import { dayCharts } from "./chart.js";
import { announce, ask, asking } from "./dialog.js";
import { button, count, field, h, name, note, sum, textInput, time } from "./dom.js";
import { href, link, memberLink, targetLink } from "./links.js";
import { card, choice, figures, heading, pagedTable, stateBadge, tallies } from "./parts.js";
import { change, work } from "./work.js";

/** @typedef {import("./types.js").Target} Target */

/** @param {Target | null} target */
const reactionsOf = (target) => sum(Object.values(target?.reactions ?? {}));

/** @param {Target} target */
const sizeOf = (target) => `${count(reactionsOf(target), "reaction")} and ${count(target.view_count, "view")}`;

/** @param {string} kind @param {string} id */
async function merge(kind, id) {
  const input = textInput({ required: true });
  const question = [note("For a duplicate, or a page that has moved. A new id renames it."), field(`Id of the ${kind} to keep`, input)];
  if (!(await ask(`Merge ${kind}:${id}`, question, "Next"))) return;

  const into = input.value.trim();
  if (into === id) throw new Error("A target cannot be merged into itself.");
  const route = path`targets/${kind}/${id}`;
  const [source, kept] = await Promise.all([get(route), getIfExists(path`targets/${kind}/${into}`)]);
  const effect = kept
    ? h("p", {}, `Its ${sizeOf(source)}, its days and all targets below it go to `, name(`${kind}:${into}`),
      `, which has ${sizeOf(kept)}. It is then deleted.`)
    : h("p", {}, "There is no ", name(`${kind}:${into}`), `, so this is a rename. It keeps its ${sizeOf(source)}.`);
  if (!(await ask(`Merge ${kind}:${id}?`, [effect], kept ? "Merge" : "Rename", { final: true }))) return;

  const size = reactionsOf(source);
  const measure = async () => size - reactionsOf(await getIfExists(route));
  await work("Merging", [{ method: "POST", route: `${route}/merge`, body: { into }, size, measure }], () => {
    location.replace(href("target", { kind, id: into }));
    announce(`Merged ${kind}:${id} into ${kind}:${into}.`);
  });
}

/** @param {Target} target */
function actions({ kind, id, own_state: own }) {
  /** @param {string} text @param {import("./types.js").State} state @param {string} outcome */
  const set = (text, state, outcome) =>
    button(text, () => change({ method: "PUT", route: path`targets/${kind}/${id}`, body: { state } }, outcome));
  const reopened = "Its own state is open again.";
  return [
    own === "locked" ? set("Unlock", "open", reopened) : set("Lock", "locked", "Locked. It and all below it refuse new reactions."),
    own === "hidden" ? set("Unhide", "open", reopened) : set("Hide", "hidden", "Hidden. Visitors see neither it nor anything below it."),
    asking("Merge…", () => merge(kind, id), "danger"),
  ];
}

/** @param {Target} target */
function facts({ kind, owner, created_at: created, parent, tags }) {
  const [parentKind, ...parentID] = parent?.split(":") ?? [];
  return [
    h("span", {}, owner ? ["By ", memberLink(owner)] : "No owner"),
    created && h("span", {}, time(created)),
    parent && h("span", {}, "Below ", targetLink({ kind: parentKind, id: parentID.join(":") })),
    tags.length > 0 && h("span", "tags", "Tags", tags.map((tag) => link(tag, href("front", { kind, tag })))),
  ];
}

/** @type {import("./parts.js").Column<{member_id: string, reaction: string, reacted_at: string}>[]} */
const reactionLayout = [
  ["Member", (row) => memberLink(row.member_id)],
  ["Reaction", (row) => row.reaction],
  ["When", (row) => time(row.reacted_at)],
];

/** targetView shows one target, and locks, hides or merges it. @type {import("./parts.js").View} */
export async function targetView(params) {
  const kind = params.get("kind") ?? "";
  const id = params.get("id") ?? "";
  const days = params.get("days") ?? "30";
  const route = path`targets/${kind}/${id}`;
  /** @type {Target | null} */
  const target = await getIfExists(route);
  if (!target) return [heading("There is no such target", [name(`${kind}:${id}`), " may have been merged or deleted."])];

  return [
    heading([name(`${kind}:${id}`), stateBadge(target.state)], h("span", "facts", facts(target)), actions(target)),
    target.state !== target.own_state && h("p", "callout", `It is ${target.state} because a target above it is.`),
    h("div", "summary",
      figures({ Score: target.score, Reactions: reactionsOf(target), Views: target.view_count }),
      tallies(target.reactions)),
    ...(await Promise.all([
      card("Days", async () => [
        choice("Last", "days", days, [["7", "7 days"], ["30", "30 days"], ["90", "90 days"], ["365", "year"]]),
        ...dayCharts((await get(`${route}/stats`, { days })).items),
      ]),
      card("Who reacted", () => pagedTable(`${route}/reactions`, {}, reactionLayout, "Nobody has reacted in public.")),
    ])),
  ];
}
