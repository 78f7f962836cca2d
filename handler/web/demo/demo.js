import { backend, clearProblem, find, LikeButton, onSubmit, poll, say } from "./page.js";
import { hammer, search, showBurst, showSearches } from "./panels.js";
import { ask, showQuestions, whenOpened } from "./posts.js";

/** It is empty for a visitor. A window keeps its own through a reload, and a new window starts with the last one chosen. */
let member = "";

/** @param {string} name */
async function tokenOf(name) {
  return (await backend("POST", `demo/token?member_id=${encodeURIComponent(name)}`)).token;
}

/** @param {string} name */
function become(name) {
  member = name;
  for (const storage of [sessionStorage, localStorage]) storage.setItem("member", name);
  say("#member", name || "a visitor");
  find("#sign-out").hidden = !name;
  clearProblem("#sign-in");
  LikeButton.configure({ token: name ? () => tokenOf(name) : null });
}

/**
 * @param {string} name
 * @param {HTMLInputElement} field
 */
async function signIn(name, field) {
  await tokenOf(name); // The server judges the name.
  const { guest } = LikeButton;
  if (guest && guest !== name) {
    // What the visitor did as a guest becomes the member's, as at a real sign-up.
    await backend("POST", `api/v1/members/${encodeURIComponent(guest)}/merge`, { into: name });
    LikeButton.forgetGuest();
  }
  become(name);
  field.value = "";
}

function askToSignIn() {
  say("#sign-in .problem", "Sign in for that. A guest can only say thanks.");
  find("#sign-in input").focus();
}

become(sessionStorage.getItem("member") ?? localStorage.getItem("member") ?? "ann");
onSubmit("#sign-in", signIn);
find("#sign-out").addEventListener("click", () => {
  become("");
  find("#sign-in input").focus(); // The button that had the focus is hidden now.
});
document.addEventListener("likesignin", askToSignIn);
onSubmit("#ask", async (title, field) => (member ? ask(member, title, field) : askToSignIn()));
onSubmit("#search", search);
onSubmit("#load", hammer);
find("#questions").addEventListener("toggle", whenOpened, { capture: true });
poll(showQuestions, showSearches, showBurst);
