import { get, path } from "./api.js";
import { ban, liftBan } from "./bans.js";
import { announce, ask, asking } from "./dialog.js";
import { badge, button, count, field, h, name, note, number, sum, textInput, time } from "./dom.js";
import { href, link, memberLink, targetLink } from "./links.js";
import { bar, card, columns, figures, heading, pagedTable, table, tallies } from "./parts.js";
import { exchangeLimit, supporters } from "./supporters.js";
import { makeVoids, voidTable } from "./voids.js";
import { work } from "./work.js";

/** @typedef {import("./types.js").Member} Member */

/** getMember is called again before each question, since the view may have been open for hours. @returns {Promise<Member>} */
const getMember = (/** @type {string} */ id) => get(path`members/${id}`);

/** @param {Member} member */
const sizeOf = (member) => `${count(member.reactions, "reaction")}, ${count(member.targets, "target")} and ${count(member.voids, "void")}`;

/** emptying measures a job that leaves the member with nothing. @param {Member} member */
function emptying(member) {
  const held = (/** @type {Member} */ now) => now.reactions + now.targets + now.voids;
  return { size: held(member), measure: async () => held(member) - held(await getMember(member.member_id)) };
}

/** @param {string} id */
async function voidReactions(id) {
  const { reactions, targets } = await getMember(id);
  const owner = textInput();
  const since = h("input", { type: "datetime-local" });
  const reason = textInput({ maxLength: 1000 });
  const question = [
    h("p", {}, `This sets aside up to ${count(reactions, "reaction")} that they gave. Private ones stay. You can undo it under Voids.`),
    targets > 0 && note("To void votes that they got, select the voters under “Who reacts to them” instead."),
    field("Reason (optional)", reason),
    field("Only on this author’s targets (optional)", owner),
    field("Only those made since (optional)", since),
  ];
  if (!(await ask(`Void the reactions of ${id}`, question, "Void"))) return;
  const request = {
    member_id: id,
    owner: owner.value.trim() || null,
    since: since.value ? new Date(since.value).toISOString() : null,
    reason: reason.value || null,
  };
  await makeVoids([{ request, size: reactions }]);
}

/** @param {string} id */
async function merge(id) {
  const input = textInput({ required: true });
  if (!(await ask(`Merge ${id}`, [note("For two accounts of one person."), field("Id of the member to keep", input)], "Next"))) return;

  const into = input.value.trim();
  if (into === id) throw new Error("A member cannot be merged into themselves.");
  const [source, kept] = await Promise.all([getMember(id), getMember(into)]);
  const effect = h("p", {}, `Their ${sizeOf(source)} go to `, name(into), `, who has ${sizeOf(kept)}. A ban does not move.`);
  if (!(await ask(`Merge ${id}?`, [effect], "Merge", { final: true }))) return;

  await work("Merging", [{ method: "POST", route: path`members/${id}/merge`, body: { into }, ...emptying(source) }], () => {
    location.replace(href("member", { id: into }));
    announce(`Merged ${id} into ${into}.`);
  });
}

/** @param {string} id */
async function erase(id) {
  const member = await getMember(id);
  const effect = [
    h("p", {}, `This deletes their ${count(member.reactions, "reaction")} and ${count(member.voids, "void")}, `,
      `and leaves ${count(member.targets, "target")} without an owner. A ban stays.`),
    note("To take their votes out of the counts in a way that you can undo, void them instead."),
  ];
  if (!(await ask(`Erase ${id}?`, effect, "Erase", { final: true }))) return;
  await work("Erasing", [{ method: "DELETE", route: path`members/${id}`, ...emptying(member) }], () => announce(`Erased ${id}.`));
}

/** @param {string} id */
async function favourites(id) {
  /** @type {{items: import("./types.js").Exchange[]}} */
  const { items } = await get(path`members/${id}/given/to`, { limit: exchangeLimit });
  const total = sum(items.map((row) => row.count));
  return table(items.slice(0, 10), [
    ["Author", (row) => memberLink(row.member_id)],
    ["Reactions", (row) => bar(row.count / total, number(row.count))],
    ["Score", (row) => number(row.score), "number"],
  ], "They have not reacted to any author.");
}

/** @type {import("./parts.js").Column<{kind: string, id: string, reaction: string, reacted_at: string}>[]} */
const givenLayout = [
  ["Target", (row) => targetLink(row)],
  ["Reaction", (row) => row.reaction],
  ["When", (row) => time(row.reacted_at)],
];

/** memberView shows what a member gave and got, and bans, voids, merges or erases them. @type {import("./parts.js").View} */
export async function memberView(params) {
  const id = params.get("id") ?? "";
  const [member, received] = await Promise.all([getMember(id), get(path`members/${id}/received`)]);
  const about = member.targets > 0 ? ["Member · ", link("See their targets", href("front", { owner: id }))] : "Member";
  return [
    heading([name(id), member.banned && badge("banned", "bad")], about, [
      member.banned ? button("Lift the ban", () => liftBan(id)) : button("Ban", () => ban([id])),
      asking("Void…", () => voidReactions(id)),
      asking("Merge…", () => merge(id), "danger"),
      asking("Erase…", () => erase(id), "danger"),
    ]),
    h("div", "summary",
      figures({ "Reactions given": member.reactions, Targets: member.targets, "Score received": received.score, "Views received": received.views }),
      tallies(received.reactions)),
    ...(await Promise.all([
      card("Who reacts to them", () => supporters(id, params)),
      member.voids > 0 && card("Their voids", () => voidTable({ member_id: id })),
      columns(
        card("Whom they favour", () => favourites(id)),
        card("What they gave", () => pagedTable(path`members/${id}/reactions`, {}, givenLayout, "They have no reactions."))),
    ])),
  ];
}
