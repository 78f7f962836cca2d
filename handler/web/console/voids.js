import { get, getIfExists, path } from "./api.js";
import { announce, asking } from "./dialog.js";
import { badge, button, count, h, name, number, sum, time } from "./dom.js";
import { href, link, memberLink } from "./links.js";
import { card, heading, pagedTable, selection } from "./parts.js";
import { work } from "./work.js";

/** @typedef {import("./types.js").StoredVoid} StoredVoid */
/** @typedef {import("./types.js").VoidRequest} VoidRequest */

/** newID does without crypto.randomUUID, which a page that is served over plain HTTP lacks. */
const newID = () => `console-${[...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("")}`;

/** @param {string} route @returns {Promise<number>} */
const heldBy = async (route) => (await getIfExists(route))?.reactions ?? 0;

const frontPage = () => link("See the front page", href("front"));

/** @param {StoredVoid[]} voids */
const sizeOf = (voids) =>
  `${count(sum(voids.map((each) => each.reactions)), "reaction")} of ${count(new Set(voids.map((each) => each.member_id)).size, "member")}`;

/** makeVoids makes new voids, or goes on with those whose id is given. @param {{request: VoidRequest, size: number, id?: string}[]} wanted */
export function makeVoids(wanted) {
  const jobs = wanted.map(({ request, size, id = newID() }) => {
    const route = path`voids/${id}`;
    return { method: "PUT", route, body: request, size, measure: () => heldBy(route) };
  });
  return work("Voiding", jobs, (voids) => announce(`Voided ${sizeOf(voids)}.`, frontPage(), button("Undo", () => undo(voids))));
}

/** @param {StoredVoid[]} voids */
function undo(voids) {
  const jobs = voids.map(({ id, reactions: size }) => {
    const route = path`voids/${id}`;
    return { method: "DELETE", route, size, measure: async () => size - (await heldBy(route)) };
  });
  return work("Undoing", jobs, () => announce(`Undid ${count(voids.length, "void")}. The reactions count again.`, frontPage()));
}

/** goOn repeats the request of a void that was cut short. The member's reactions are the most that it can still take. @param {StoredVoid} each */
async function goOn({ id, member_id, owner, since, reason, reactions }) {
  const left = (await get(path`members/${member_id}`)).reactions;
  await makeVoids([{ id, request: { member_id, owner, since, reason }, size: reactions + left }]);
}

/** @param {StoredVoid} each */
function actions(each) {
  if (each.state === "restoring") return button("Go on undoing", () => undo([each]));
  return [
    each.state === "taking" && asking("Go on", () => goOn(each)),
    button("Undo", () => undo([each]), { ariaLabel: `Undo the void of ${each.member_id}` }),
  ];
}

/** @param {StoredVoid} each */
const describe = (each) => [
  memberLink(each.member_id),
  each.state !== "held" && badge(each.state === "taking" ? "unfinished" : "partly undone", "warn"),
  h("small", {}, each.owner ? ["To ", memberLink(each.owner)] : "To anyone", each.since && [", since ", time(each.since)]),
  each.reason && h("small", {}, name(each.reason)),
];

/** @param {import("./api.js").Query} query */
export async function voidTable(query) {
  const ticks = selection((/** @type {StoredVoid} */ each) => `the void of ${each.member_id}`);
  const controls = h("div", "controls", ticks.action("Undo selected", undo, "primary"));
  const list = await pagedTable("voids", query, [
    ticks.column,
    ["Member", describe],
    ["When", (each) => time(each.created_at), "wide"],
    ["Holds", (each) => number(each.reactions), "number"],
    ["Action", actions, "action"],
  ], "There are no voids. To make one, open a member.");
  return [list.querySelector("table") && controls, list];
}

/** voidsView lists the voids, and undoes them. @type {import("./parts.js").View} */
export const voidsView = async () => [
  heading("Voids", "A void sets a member’s reactions aside. Undoing it brings them back, with their first times."),
  await card("Newest first", () => voidTable({})),
];
