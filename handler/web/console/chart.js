import { count, h, number, sum } from "./dom.js";
import { table, tallies } from "./parts.js";

/** @typedef {import("./types.js").Day} Day */

/** @param {Day[]} days @param {string} noun @param {(day: Day) => number} valueOf */
function chart(days, noun, valueOf) {
  const values = days.map(valueOf);
  const most = Math.max(...values);
  const bars = days.map(({ day }, i) => {
    const filled = h("span");
    filled.style.height = values[i] > 0 ? `max(2px, ${(100 * values[i]) / most}%)` : "0";
    return h("span", { title: `${day}: ${count(values[i], noun)}` }, filled);
  });
  const summary = `${count(sum(values), noun)}, at most ${number(most)} a day`;
  return h("figure", `chart ${noun}s`,
    h("figcaption", {}, summary),
    h("div", { className: "bars", role: "img", ariaLabel: summary }, bars),
    h("div", "axis", h("span", {}, days[0].day), h("span", {}, days[days.length - 1].day)));
}

/** dayCharts draws a target's days. The table has the same figures for those who cannot point at a bar. @param {Day[]} days */
export function dayCharts(days) {
  const reactionsOf = (/** @type {Day} */ day) => sum(Object.values(day.reactions));
  const active = days.filter((day) => day.views + reactionsOf(day) > 0).reverse();
  return [
    h("div", "columns", chart(days, "reaction", reactionsOf), chart(days, "view", (day) => day.views)),
    h("details", {}, h("summary", {}, "Show as a table"), table(active, [
      ["Day (UTC)", (day) => day.day],
      ["Reactions", (day) => tallies(day.reactions)],
      ["Views", (day) => number(day.views), "number"],
    ], "Nothing happened on these days.")),
  ];
}
