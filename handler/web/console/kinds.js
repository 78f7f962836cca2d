import { path } from "./api.js";
import { badge, field, form, h, note, number } from "./dom.js";
import { getKinds } from "./kind-choice.js";
import { href, link } from "./links.js";
import { card, heading, table } from "./parts.js";
import { change } from "./work.js";

/** @typedef {import("./types.js").Kind} Kind */

/** kindsView lists the kinds. @type {import("./parts.js").View} */
export const kindsView = async () => [
  heading("Kinds", "A kind is a sort of target, with its own reactions. Open one to change its settings."),
  await card("All kinds", async () => table(await getKinds(), [
    ["Kind", ({ kind }) => link(kind, href("kind", { kind }))],
    ["Reactions", (spec) => h("span", "tallies",
      Object.entries(spec.reactions).map(([reaction, { weight, retired }]) =>
        badge(reaction + (weight ? ` ${weight > 0 ? "+" : ""}${weight}` : "") + (retired ? " (retired)" : ""))),
      spec.emoji && badge("any emoji", "good"))],
    ["Hot hours", (spec) => number(spec.hot_hours), "number"],
  ], "There are no kinds.")),
];

/** @param {string} ariaLabel @param {boolean} checked */
const checkbox = (ariaLabel, checked) => h("input", { type: "checkbox", ariaLabel, defaultChecked: checked });

/** @param {number} value @param {Partial<HTMLInputElement>} properties */
const numberInput = (value, properties) => h("input", { type: "number", required: true, defaultValue: String(value), ...properties });

/**
 * edits has only the settings that the moderator has changed, so that saving does not undo what someone else has set since.
 * @param {Record<string, HTMLInputElement>} inputs by setting
 */
const edits = (inputs) => Object.fromEntries(Object.entries(inputs)
  .filter(([, input]) => (input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue))
  .map(([setting, input]) => [setting, input.type === "checkbox" ? input.checked : input.valueAsNumber]));

/** @param {Kind} spec */
function settings(spec) {
  const own = {
    emoji: checkbox("Members may react with any emoji", spec.emoji),
    hot_hours: numberInput(spec.hot_hours, { min: "1", max: "8760", step: "any" }),
  };
  const rows = Object.entries(spec.reactions).map(([reaction, now]) => ({
    reaction,
    // These cannot change, and a PUT that names the reaction must repeat them.
    fixed: { group: now.group, private: now.private },
    inputs: {
      weight: numberInput(now.weight, { min: "-100", max: "100", disabled: now.private === true, ariaLabel: `Weight of ${reaction}` }),
      self: checkbox(`The owner may use ${reaction}`, now.self),
      guests: checkbox(`Guests may use ${reaction}`, now.guests),
      retired: checkbox(`Retire ${reaction}`, now.retired),
    },
  }));

  function save() {
    const reactions = Object.fromEntries(rows.map((row) => [row.reaction, { ...row.fixed, ...edits(row.inputs) }]));
    return change({ method: "PUT", route: path`kinds/${spec.kind}`, body: { ...edits(own), reactions } }, `Saved the settings of ${spec.kind}.`);
  }

  return form(save,
    table(rows, [
      ["Reaction", ({ reaction, fixed }) => [reaction, fixed.group && h("small", {}, `group ${fixed.group}`), fixed.private && h("small", {}, "private")]],
      ["Weight", (row) => row.inputs.weight],
      ["Owner", (row) => row.inputs.self],
      ["Guests", (row) => row.inputs.guests],
      ["Retired", (row) => row.inputs.retired],
    ], "This kind has no named reactions."),
    note("The weight is a reaction’s part in the score, and a change holds for old reactions too. Owner and Guests say whether ",
      "the target’s owner and visitors without an account may use it. A retired reaction still counts, but nobody can make a new one."),
    h("label", "option", own.emoji, "Members may react with any emoji"),
    field("Hot hours", own.hot_hours),
    note("A target this much older needs ten times the score to be as hot."),
    h("button", "primary", "Save"));
}

/** kindView changes the settings of one kind. @type {import("./parts.js").View} */
export async function kindView(params) {
  const spec = (await getKinds()).find(({ kind }) => kind === params.get("kind"));
  if (!spec) return [heading("There is no such kind", link("See all kinds", href("kinds")))];
  return [
    heading(spec.kind, ["Kind · ", link("See its front page", href("front", { kind: spec.kind }))]),
    await card("Settings", async () => settings(spec)),
  ];
}
