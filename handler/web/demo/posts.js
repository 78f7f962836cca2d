import { backend, copyOf, counted, find, say, showList } from "./page.js";

/** @typedef {{kind: string, id: string, owner: string | null, tags: string[], view_count: number}} Post */

/** The API key would be given hidden posts too. The lists name no member, so they hold nobody's own reactions. */
const LISTED = "state=open,locked&limit=30";

/** @param {string} id */
const questionPath = (id) => `api/v1/targets/question/${encodeURIComponent(id)}`;

/**
 * Makes the element of a question or an answer, whose text is its id.
 * @param {Post} post
 */
function createPost({ kind, id }) {
  const element = copyOf(kind);
  say("h3, .text", id, element);
  for (const control of element.querySelectorAll("like-button, reaction-bar")) {
    control.setAttribute("target", `${kind}:${id}`);
    control.setAttribute("label", `${control.getAttribute("label")}: ${id}`);
  }
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Post} post
 */
function showByline(element, { owner, tags }) {
  say(".byline", [`by ${owner ?? "nobody"}`, ...tags.map((tag) => `#${tag}`)].join(" "), element);
}

/** @param {string} path gives no posts in a database without the samples. */
async function listPosts(path) {
  try {
    return /** @type {Post[]} */ ((await backend("GET", `api/v1/targets/${path}&${LISTED}`)).items);
  } catch (error) {
    if (/** @type {import("./page.js").Problem} */ (error).code.endsWith("_not_found")) return [];
    throw error;
  }
}

/** @param {HTMLElement} question */
async function showAnswers(question) {
  const answers = await listPosts(`answer?sort=best&parent=${encodeURIComponent(`question:${question.dataset.id}`)}`);
  showList(find(".answers", question), answers, createPost, showByline);
}

/** Reads the front page, and the answers that are open. */
export async function showQuestions() {
  showList(find("#questions"), await listPosts("question?sort=hot"), createPost, (element, question) => {
    showByline(element, question);
    say(".views", counted(question.view_count, "view"), element);
  });
  const open = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("article:has([open])"));
  await Promise.all([...open].map(showAnswers));
}

/** @param {Event} event Only opening a question's answers counts as a view of it. */
export function whenOpened({ target }) {
  const question = target instanceof HTMLDetailsElement && target.open && target.closest("article");
  // The next poll reports a failure, and reads the answers again.
  if (question) Promise.allSettled([backend("POST", `${questionPath(question.dataset.id ?? "")}/views`), showAnswers(question)]);
}

/**
 * @param {string} owner
 * @param {string} title
 * @param {HTMLInputElement} field
 */
export async function ask(owner, title, field) {
  // A PUT of a question that exists would take it from its owner.
  const { targets } = await backend("GET", `api/v1/counts?target=${encodeURIComponent(`question:${title}`)}`).catch((error) => {
    throw error.code === "kind_not_found" ? new Error("This database has no sample forum. Start likelock dev with a new --data-dir.") : error;
  });
  if (targets.length > 0) throw new Error("Someone has asked that already.");
  await backend("PUT", questionPath(title), { owner });
  field.value = "";
  await showQuestions();
}
