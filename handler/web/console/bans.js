import { path } from "./api.js";
import { announce } from "./dialog.js";
import { button, count, time } from "./dom.js";
import { memberLink } from "./links.js";
import { card, heading, pagedTable } from "./parts.js";
import { change, work } from "./work.js";

/** @param {string[]} members */
export function ban(members) {
  const jobs = members.map((id) => ({ method: "PUT", route: path`members/${id}/ban` }));
  const who = members.length === 1 ? members[0] : count(members.length, "member");
  return work("Banning", jobs, () => announce(`Banned ${who}. Their earlier reactions still count, unless you void them.`));
}

/** @param {string} id */
export const liftBan = (id) => change({ method: "DELETE", route: path`members/${id}/ban` }, `Lifted the ban of ${id}.`);

/** @type {import("./parts.js").Column<{member_id: string, banned_at: string}>[]} */
const layout = [
  ["Member", (row) => memberLink(row.member_id)],
  ["Since", (row) => time(row.banned_at)],
  ["Action", (row) => button("Lift", () => liftBan(row.member_id), { ariaLabel: `Lift the ban of ${row.member_id}` }), "action"],
];

/** bansView lists the bans, and lifts them. @type {import("./parts.js").View} */
export const bansView = async () => [
  heading("Bans", "A banned member’s new reactions, views and searches are refused."),
  await card("Banned members", () => pagedTable("bans", {}, layout, "Nobody is banned. To ban a member, open them.")),
];
