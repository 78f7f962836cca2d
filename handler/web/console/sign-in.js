import { call, isWrongKey, key, messageOf } from "./api.js";
import { field, form, h, note, textInput } from "./dom.js";
import { refresh } from "./links.js";

/** signInView asks for the API key, and keeps it only once the server has accepted it. */
export function signInView(complaint = "") {
  const input = textInput({ type: "password", required: true, autofocus: true });
  const alert = h("p", { className: "final", role: "alert" }, complaint);

  async function submit() {
    const credential = input.value.trim();
    alert.textContent = "";
    try {
      // No setting opens this list to anything but an API key.
      await call("GET", "bans", { query: { limit: 1 }, credential, signal: AbortSignal.timeout(30_000) });
      key.set(credential);
      refresh();
    } catch (error) {
      alert.textContent = isWrongKey(error) ? "That is not an API key of this server." : messageOf(error);
      input.select();
    }
  }

  return [
    h("section", "card sign-in",
      h("h1", { tabIndex: -1 }, "Moderators’ console"),
      note("Enter a key that the server was given with ", h("code", {}, "--api-key"), ". It is kept until you close this tab."),
      form(submit, field("API key", input), alert, h("button", "primary", "Sign in"))),
  ];
}
