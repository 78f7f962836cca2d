import { backend, counted, fill, find, nullOn, onSubmit, poll } from "./page.js";

const PAGE_SIZE = 50;

/** @type {Map<string, [title: string, text: string]>} */
const SAMPLES = new Map([
  ["1", ["We shipped it", "Three years, two rewrites and one very patient cat. Version 1.0 is out today."]],
  ["2", ["The best coffee within a walk of the station", "I tried all eleven places, so that you need not."]],
  ["3", ["Show us your desk", "No tidying first. Cables count as decoration."]],
]);
const COMMENTS = new Map([
  ["1", "Congratulations! Give the cat a raise."],
  ["2", "Upgraded this morning, and nothing broke."],
  ["3", "The one behind the bookshop, every time."],
]);

/** @param {string} id a board's */
export const titleOf = (id) => SAMPLES.get(id)?.[0] ?? id;

/** @type {Map<string, HTMLElement>} The posts on the page, by id. */
const shown = new Map();
/** @type {string | null} Where the next page of posts starts. It is empty at the start, and null at the end. */
let cursor = "";

/**
 * Points the buttons of a post or a comment at their target.
 * @param {HTMLElement} item
 * @param {string} target
 * @param {string} about
 */
function connectButtons(item, target, about) {
  for (const button of item.querySelectorAll("like-button")) {
    button.setAttribute("target", target);
    button.setAttribute("label", `${button.getAttribute("label")}: ${about}`);
  }
}

/** @param {string} id Showing a post counts as a view of it. */
async function postOf(id) {
  const path = `api/v1/boards/${encodeURIComponent(id)}`;
  const comments = await backend("GET", `${path}/comments?limit=5`);
  const { view_count: views } = await backend("POST", `${path}/views`);
  const post = fill("post", { h2: titleOf(id), ".text": SAMPLES.get(id)?.[1] ?? "", ".views": counted(views, "view") });
  connectButtons(post, `board:${id}`, titleOf(id));
  for (const comment of comments.items) {
    const said = COMMENTS.get(comment.id) ?? comment.id;
    const item = fill("comment", { ".text": said });
    connectButtons(item, `comment:${comment.id}`, said);
    find(".comments", post).append(item);
  }
  return post;
}

/** @param {string[]} ids Those that exist, and are not on the page yet, are added to it. */
async function show(ids) {
  const fresh = ids.filter((id) => !shown.has(id));
  const posts = await Promise.all(fresh.map((id) => postOf(id).catch(nullOn("board_not_found"))));
  for (const [i, id] of fresh.entries()) {
    const post = posts[i];
    if (!post || shown.has(id)) continue;
    shown.set(id, post);
    find("#posts").append(post);
    find("#charted").append(new Option(titleOf(id), id));
    if (shown.size === 1) find("#charted").dispatchEvent(new Event("change"));
  }
}

async function showNextPage() {
  /** @type {{items: {id: string}[], next_cursor: string | null}} */
  const page = await backend("GET", `api/v1/boards?limit=${PAGE_SIZE}${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ""}`);
  // The samples come first, wherever their ids sort.
  await show([...new Set([...SAMPLES.keys(), ...page.items.map(({ id }) => id)])]);
  cursor = page.next_cursor;
  find("#more").hidden = !cursor;
}

export function startPosts() {
  poll(async () => cursor === "" && showNextPage());
  onSubmit("#more", showNextPage);
  onSubmit("#new-post", async (title, field) => {
    await backend("PUT", `api/v1/boards/${encodeURIComponent(title)}`);
    await show([title]);
    shown.get(title)?.scrollIntoView({ block: "nearest" });
    field.value = "";
  });
}
