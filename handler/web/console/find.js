import { get, path } from "./api.js";
import { count, name, number } from "./dom.js";
import { getKinds } from "./kind-choice.js";
import { memberLink, targetLink } from "./links.js";
import { card, columns, heading, stateBadge, table } from "./parts.js";

/** findView looks an id up as a member's, as a target's of every kind, and as kind:id. @type {import("./parts.js").View} */
export async function findView(params) {
  const id = params.get("id") ?? "";
  const memberRoute = path`members/${id}`;
  return [
    heading(["Find ", name(id)], "An id must match exactly."),
    await columns(
      card("Member", async () => {
        /** @type {import("./types.js").Member} */
        const member = await get(memberRoute);
        const known = member.banned || member.reactions + member.targets + member.voids > 0;
        return table([member], [
          ["Member", () => memberLink(id)],
          ["Has", () => (known ? `${count(member.reactions, "reaction")}, ${count(member.targets, "target")}` : "Nothing is stored.")],
        ], "");
      }),
      card("Targets", async () => {
        const prefixes = (await getKinds()).map(({ kind }) => `${kind}:`);
        const names = prefixes.map((prefix) => prefix + id);
        if (prefixes.some((prefix) => id.startsWith(prefix) && id !== prefix)) names.unshift(id);
        /** @type {{targets: import("./types.js").Target[]}} */
        const { targets } = await get("counts", { target: names });
        return table(targets, [
          ["Target", (target) => [targetLink(target), stateBadge(target.state)]],
          ["Score", (target) => number(target.score), "number"],
        ], "No target has this id.");
      })),
  ];
}
