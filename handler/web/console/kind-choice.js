// This module picks the kind for the views that show one at a time.

import { get, path } from "./api.js";
import { hereWith } from "./links.js";

/** @typedef {import("./types.js").Kind} Kind */

const builtIn = ["board", "comment"];
let lastKind = "";

/** @returns {Promise<Kind[]>} */
export const getKinds = async () => (await get("kinds")).items;

/** likeliest is the first kind that has a front page: its targets exist, and are not below others. @param {string[]} names */
async function likeliest(names) {
  let withTargets = "";
  for (const kind of [...names.filter((each) => !builtIn.includes(each)), ...builtIn]) {
    const [target] = (await get(path`targets/${kind}`, { limit: 1 })).items;
    if (target?.parent === null) return kind;
    if (target) withTargets ||= kind;
  }
  return withTargets || builtIn[0];
}

/** chooseKind gives the kind that the URL names, or else the one that was last shown. @param {URLSearchParams} params */
export async function chooseKind(params) {
  const opened = location.hash;
  const kinds = await getKinds();
  const names = kinds.map((spec) => spec.kind);
  const kind = params.get("kind") || (names.includes(lastKind) ? lastKind : await likeliest(names));
  const spec = kinds.find((each) => each.kind === kind);
  if (!spec) throw new Error(`There is no kind “${kind}”.`);
  lastKind = kind;
  // The choice joins the URL, or Back to this entry would show whichever kind was chosen since.
  if (!params.has("kind") && location.hash === opened) {
    history.replaceState(null, "", hereWith({ kind }));
  }
  return { kind, names, reactions: Object.keys(spec.reactions) };
}
