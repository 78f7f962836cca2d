import { path } from "./api.js";
import { badge, count, h, note, number, time } from "./dom.js";
import { chooseKind } from "./kind-choice.js";
import { hereWith, link, memberLink, targetLink } from "./links.js";
import { card, choice, heading, pagedTable, stateBadge, tallies } from "./parts.js";

/** @type {[string, string][]} */
const states = [["open,locked", "Visible"], ["locked", "Locked"], ["hidden", "Hidden"], ["open,locked,hidden", "All"]];

/**
 * Where each target stood when its list was last shown, so that the effect of a void is plain to see.
 * @type {Map<string, Map<string, number>>}
 */
const lastPlaces = new Map();

/** @param {number} places how far a target has risen */
function movement(places) {
  if (places === 0) return null;
  const mark = badge(`${places > 0 ? "▲" : "▼"} ${Math.abs(places)}`, places > 0 ? "good" : "bad");
  mark.title = `${places > 0 ? "Up" : "Down"} ${count(Math.abs(places), "place")} since you last looked`;
  return mark;
}

/** frontView lists a kind's targets in the order that a site would. @type {import("./parts.js").View} */
export async function frontView(params) {
  const { kind, names, reactions } = await chooseKind(params);
  const filters = { owner: params.get("owner"), tag: params.get("tag") };
  const query = { sort: params.get("sort") ?? "hot", state: params.get("state") ?? states[0][0], ...filters };

  const list = JSON.stringify([kind, query]);
  const before = lastPlaces.get(list);
  const places = new Map();

  /** @type {import("./parts.js").Column<import("./types.js").Target>[]} */
  const layout = [
    ["#", (_, place) => number(place + 1), "rank"],
    ["Target", (target, place) => {
      places.set(target.id, place);
      const moved = movement((before?.get(target.id) ?? place) - place);
      return [targetLink(target), moved, stateBadge(target.state), target.created_at && h("small", {}, time(target.created_at))];
    }],
    ["Author", (target) => target.owner && memberLink(target.owner)],
    ["Reactions", (target) => tallies(target.reactions), "wide"],
    ["Views", (target) => number(target.view_count), "number wide"],
    ["Score", (target) => number(target.score), "number strong"],
  ];

  const content = await card(`${kind}, by ${query.sort}`, async () => [
    ...Object.entries(filters).map(([filter, value]) =>
      value && note(`Only those with the ${filter} `, h("bdi", {}, value), ". ", link("Show all", hereWith({ [filter]: null })))),
    await pagedTable(path`targets/${kind}`, query, layout, "There are no such targets."),
  ]);
  lastPlaces.set(list, places);

  return [
    heading("Front page", "Is something higher than it deserves? Open its author to see who reacts to them.", [
      choice("Kind", "kind", kind, names, { sort: null }),
      choice("Sort", "sort", query.sort, [...new Set(["hot", "score", "best", "new", "views", ...reactions, "id"])]),
      choice("Show", "state", query.state, states),
    ]),
    content,
  ];
}
