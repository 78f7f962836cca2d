import { Feed, KINDS } from "./feed.js";
import { Session } from "./session.js";
import { createView, formatCount } from "./view.js";

/**
 * @typedef {object} Settings
 * @property {string} server likelock's URL. The default is where this script came from.
 * @property {import("./session.js").TokenSource} token
 * @property {string} label What a screen reader calls a button.
 * @property {string} errorLabel What a button says when it takes a click back.
 */

const ERROR_SHOWN_MS = 5000;

/** @type {Settings} */
const settings = { server: new URL(".", import.meta.url).href, token: null, label: "Like", errorLabel: "Not saved. Try again." };
const feed = new Feed(new Session(settings.server, settings.token));
/** @type {Set<LikeButton>} */
const connected = new Set();

/**
 * The server's rule for ids. It refuses a whole lookup for one that breaks it.
 * @param {string} id
 */
function isID(id) {
  return !/^\.{0,2}$|^\p{White_Space}|\p{White_Space}$|[\p{Cc}\p{Cs}]/u.test(id) && new TextEncoder().encode(id).length <= 255;
}

/** `<like-button board="15">` or `<like-button comment="7">`: a live count, and the member's like. */
export class LikeButton extends HTMLElement {
  static observedAttributes = [...KINDS, "label", "lang", "compact", "disabled"];

  #view = createView(this);
  /** @type {import("./target.js").Target | undefined} */
  #target;
  #errorTimer = 0;

  /**
   * Changes settings for all the buttons of the page. Call it again when a member signs in or out.
   * @param {Partial<Settings>} changes
   */
  static configure(changes) {
    Object.assign(settings, changes);
    if ("token" in changes || "server" in changes) {
      feed.session = new Session(settings.server, settings.token);
      feed.refresh();
    }
    for (const button of connected) button.#render();
  }

  constructor() {
    super();
    this.#view.button.addEventListener("click", () => this.#press());
  }

  /** The count shown: null until it is known, and if there is no such target. */
  get count() {
    return this.#target?.shown.count ?? null;
  }

  get liked() {
    return this.count !== null && this.#target?.shown.liked === true;
  }

  /** Does what a click on the button does. */
  click() {
    /** @type {HTMLElement} */ (this.#view.button).click();
  }

  connectedCallback() {
    connected.add(this);
    this.#follow();
  }

  disconnectedCallback() {
    connected.delete(this);
    this.#unfollow();
  }

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (!connected.has(this)) return;
    if (KINDS.includes(name)) this.#follow();
    else this.#render();
  }

  #follow() {
    this.#unfollow();
    const kind = this.hasAttribute("comment") ? "comment" : "board";
    const id = this.getAttribute(kind);
    if (id !== null && isID(id)) {
      this.#target = feed.follow(kind, id);
      this.#target.addEventListener("update", this.#render);
    } else if (id) {
      console.error("like-button: not a valid id:", id);
    }
    this.#render();
  }

  #unfollow() {
    if (!this.#target) return;
    this.#target.removeEventListener("update", this.#render);
    feed.unfollow(this.#target);
    this.#target = undefined;
  }

  /** @param {string} name React before 19 writes a false one as the text "false". */
  #flag(name) {
    return (this.getAttribute(name) ?? "false") !== "false";
  }

  #render = () => {
    const { count, liked } = this;
    const { button } = this.#view;
    const readOnly = count === null || this.#target?.liked === undefined || this.#flag("disabled");
    button.setAttribute("aria-label", this.getAttribute("label") || settings.label);
    button.setAttribute("aria-pressed", String(liked));
    // Unlike disabled, this leaves the count within reach of the keyboard.
    button.setAttribute("aria-disabled", String(readOnly));
    button.part.toggle("liked", liked);
    button.part.toggle("readonly", readOnly);
    const language = this.closest("[lang]")?.getAttribute("lang") ?? document.documentElement.lang;
    this.#view.count.textContent = count === null ? "" : formatCount(count, language, this.#flag("compact"));
  };

  async #press() {
    const target = this.#target;
    if (!target || this.count === null || this.#flag("disabled")) return;
    if (target.liked === undefined) return this.#emit("likesignin", null);
    this.#showError("");
    try {
      if (await target.toggle()) this.#emit("likechange", target.shown);
    } catch (error) {
      const { code = "no_reply", message } = /** @type {{code?: string, message?: string}} */ (error ?? {});
      this.#showError(settings.errorLabel);
      this.#emit("likeerror", { code, message });
    }
  }

  /** @param {string} text */
  #showError(text) {
    this.#view.status.textContent = text;
    clearTimeout(this.#errorTimer);
    if (text) this.#errorTimer = setTimeout(() => this.#showError(""), ERROR_SHOWN_MS);
  }

  /**
   * @param {string} name
   * @param {object | null} detail
   */
  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }));
  }
}

if (!customElements.get("like-button")) customElements.define("like-button", LikeButton);
