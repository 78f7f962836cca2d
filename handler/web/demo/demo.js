// The buttons call likelock as a member, with a token. Everything else here stands
// in for an application's backend, which is why it may hold the API key.

const API_KEY = "dev";
const HOT_BOARD = "1";
const MAX_POSTS = 20;
const RANKING_EVERY_MS = 2000;

/** @type {Map<string, [title: string, text: string]>} */
const POSTS = new Map([
  ["1", ["We shipped it", "Three years, two rewrites and one very patient cat. Version 1.0 is out today."]],
  ["2", ["The best coffee within a walk of the station", "I tried all eleven places, so that you need not."]],
  ["3", ["Show us your desk", "No tidying first. Cables count as decoration."]],
]);
const COMMENTS = new Map([
  ["1", "Congratulations! Give the cat a raise."],
  ["2", "Upgraded this morning, and nothing broke."],
  ["3", "The one behind the bookshop, every time."],
]);

const number = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * Copies a template, and fills in its texts by selector.
 * @param {string} id
 * @param {Record<string, string>} texts
 */
function fill(id, texts) {
  const template = /** @type {HTMLTemplateElement} */ (find(`#${id}`));
  const copy = /** @type {HTMLElement} */ (find("*", template.content).cloneNode(true));
  for (const [selector, text] of Object.entries(texts)) find(selector, copy).textContent = text;
  return copy;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function backend(method, path, body) {
  const response = await fetch(path, { method, headers: { Authorization: `Bearer ${API_KEY}` }, body: JSON.stringify(body) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

/** @param {() => Promise<unknown>} work Its failure is shown on the page. */
async function attempt(work) {
  find("#problem").textContent = "";
  try {
    await work();
  } catch (error) {
    find("#problem").textContent = `That did not work: ${/** @type {Error} */ (error).message}`;
  }
}

/**
 * @param {string} selector a form with one field
 * @param {(text: string, field: HTMLInputElement) => Promise<unknown>} work
 */
function onSubmit(selector, work) {
  const field = /** @type {HTMLInputElement} */ (find(`${selector} input`));
  find(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => work(field.value.trim(), field));
  });
}

/** @param {string} member */
async function signIn(member) {
  const fetchToken = async () => (await backend("POST", `demo/token?member_id=${encodeURIComponent(member)}`)).token;
  const first = await fetchToken();
  const element = await customElements.whenDefined("like-button");
  /** @type {typeof import("../like-button/element.js").LikeButton} */ (element).configure({
    token: ({ refresh }) => (refresh ? fetchToken() : first),
  });
}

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
  const [{ view_count: views }, comments] = await Promise.all([backend("POST", `${path}/views`), backend("GET", `${path}/comments?limit=5`)]);
  const [title, text] = POSTS.get(id) ?? [id, ""];
  const post = fill("post", { h2: title, ".text": text, ".views": `${number.format(views)} ${views === 1 ? "view" : "views"}` });
  connectButtons(post, `board:${id}`, title);
  for (const comment of comments.items) {
    const said = COMMENTS.get(comment.id) ?? comment.id;
    const item = fill("comment", { ".text": said });
    connectButtons(item, `comment:${comment.id}`, said);
    find(".comments", post).append(item);
  }
  return post;
}

async function showPosts() {
  /** @type {{items: {id: string}[]}} */
  const { items } = await backend("GET", `api/v1/boards?limit=${MAX_POSTS}`);
  const ids = items.map(({ id }) => id).sort((a, b) => Number(POSTS.has(b)) - Number(POSTS.has(a)));
  find("#posts").replaceChildren(...(await Promise.all(ids.map(postOf))));
}

let shownRanking = "";

async function showRanking() {
  /** @type {{items: {keyword: string, count: number}[]}} */
  const { items } = await backend("GET", "api/v1/rankings/searches");
  // Rebuilding an unchanged list would lose a screen reader's place in it.
  if (JSON.stringify(items) === shownRanking) return;
  shownRanking = JSON.stringify(items);
  find("#ranking").replaceChildren(
    ...items.map(({ keyword, count }) => {
      const item = fill("rank", { ".keyword": keyword, ".count": number.format(count) });
      item.style.setProperty("--share", `${(100 * count) / items[0].count}%`);
      return item;
    }),
  );
}

async function followRanking() {
  // A poll that fails leaves the last ranking in place, and the next one tries again.
  if (!document.hidden) await showRanking().catch(console.warn);
  setTimeout(followRanking, RANKING_EVERY_MS);
}

async function hammer() {
  const button = find("#hammer");
  if (button.ariaDisabled === "true") return;
  const label = button.textContent;
  [button.ariaDisabled, button.textContent] = ["true", "Hammering…"];
  try {
    const result = await backend("POST", `demo/hammer/${HOT_BOARD}`);
    const figures = [
      [number.format(result.ok), "likes accepted"],
      [number.format(result.failed), "failed"],
      [number.format(result.per_second), "likes a second"],
      [`${number.format(result.p99_ms)} ms`, "p99 latency"],
    ];
    find("#hammered").replaceChildren(...figures.map(([value, meaning]) => fill("figure", { b: value, span: meaning })));
  } finally {
    [button.ariaDisabled, button.textContent] = ["false", label];
  }
}

onSubmit("#sign-in", signIn);
onSubmit("#search", async (keyword, field) => {
  await backend("POST", "api/v1/searches", { keyword });
  field.select();
  await showRanking();
});
onSubmit("#new-post", async (title, field) => {
  await backend("PUT", `api/v1/boards/${encodeURIComponent(title)}`);
  find("#posts").append(await postOf(title));
  field.value = "";
});
find("#hammer").addEventListener("click", () => attempt(hammer));

followRanking();
attempt(async () => {
  await signIn(/** @type {HTMLInputElement} */ (find("#member")).value);
  await showPosts();
});
