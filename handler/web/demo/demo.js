import { backend, fill, find, LikeButton, number, onSubmit, say } from "./page.js";
import { startPanels } from "./panels.js";
import { startPosts } from "./posts.js";

const HOT_BOARD = "1";
/** The server ends a burst after a minute. */
const BURST_MS = 90_000;

/** @param {string} member */
async function tokenOf(member) {
  return (await backend("POST", `demo/token?member_id=${encodeURIComponent(member)}`)).token;
}

/** @param {string} member A window keeps its own through a reload, and a new window starts with the last one chosen. */
function signIn(member) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem("member", member);
  say("#member", member);
  LikeButton.configure({ token: () => tokenOf(member) });
}

async function hammer() {
  const button = find("#hammer");
  if (button.ariaDisabled === "true") return;
  const label = button.textContent;
  [button.ariaDisabled, button.textContent] = ["true", "Hammering…"];
  find("#hammered").replaceChildren();
  try {
    const { ok, failed, unsent, per_second: rate, p99_ms: p99 } = await backend("POST", `demo/hammer/${HOT_BOARD}`, undefined, BURST_MS);
    const figures = [
      [number.format(ok), "likes accepted"],
      [number.format(failed), "failed"],
      [number.format(rate), "likes a second"],
      [`${number.format(p99)} ms`, "p99 latency"],
    ];
    find("#hammered").replaceChildren(...figures.map(([value, meaning]) => fill("figure", { b: value, span: meaning })));
    if (unsent > 0) say("#hot .problem", `The run was cut short, since it took a minute or likelock was stopped. Likes not sent: ${number.format(unsent)}.`);
  } catch (error) {
    const { code, message } = /** @type {import("./page.js").Problem} */ (error);
    const reasons = { overloaded: "Another run is under way. Try again when it has ended.", no_reply: `The run was cut short. ${message}` };
    say("#hot .problem", new Map(Object.entries(reasons)).get(code) ?? message);
  } finally {
    [button.ariaDisabled, button.textContent] = ["false", label];
  }
}

signIn(sessionStorage.getItem("member") ?? localStorage.getItem("member") ?? "ann");
onSubmit("#sign-in", async (member, field) => {
  await tokenOf(member); // The server judges the name.
  signIn(member);
  field.value = "";
});
onSubmit("#hot", hammer);
startPanels();
startPosts();
