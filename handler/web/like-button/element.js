import { Feed } from "./feed.js";
import { Session } from "./session.js";
import { createView, formatCount, showStatus } from "./view.js";
import { BUILT_IN } from "./write.js";

/**
 * @typedef {object} Settings
 * @property {string} server likelock's URL. The default is where this script came from.
 * @property {import("./session.js").TokenSource} token
 * @property {string} label What a screen reader calls a button for a like.
 * @property {string} errorLabel What a button says when it takes a click back.
 * @property {string} lockedLabel What it says instead if the target is locked.
 * @property {string} missingLabel What it says instead if the target is hidden or does not exist.
 * @property {string} bannedLabel What it says instead if the member is banned.
 * @property {string} signInLabel What it says if the server wants a token, or refuses the one that it got.
 * @property {string} unavailableLabel What it says while its count cannot be loaded for another reason.
 */

const ERROR_SHOWN_MS = 5000;

/** @type {Settings} */
const settings = {
  server: new URL(".", import.meta.url).href,
  token: null,
  label: "Like",
  errorLabel: "Not saved. Try again.",
  lockedLabel: "Reactions are closed.",
  missingLabel: "This is not available.",
  bannedLabel: "Your account cannot react.",
  signInLabel: "Please sign in.",
  unavailableLabel: "The count could not be loaded.",
};
const session = new Session();
session.configure(settings.server, settings.token);
const feed = new Feed(session);
/** @type {Set<LikeButton>} */
const connected = new Set();

/**
 * The server's rule for ids. It refuses a whole lookup for one that breaks it.
 * @param {string} id
 */
function isID(id) {
  return !/^\.{0,2}$|^\p{White_Space}|\p{White_Space}$|[\p{Cc}\p{Cs}]/u.test(id) && new TextEncoder().encode(id).length <= 255;
}

/** @param {string} code an error's. Trying again would not help with those that are named here. */
function explain(code, otherwise = settings.errorLabel) {
  if (code === "unauthenticated") return settings.signInLabel;
  if (code === "target_locked") return settings.lockedLabel;
  if (code === "member_banned") return settings.bannedLabel;
  return code.endsWith("_not_found") ? settings.missingLabel : otherwise;
}

/**
 * The nodes that an event of this one bubbles through, out of shadow trees too.
 * @param {Node} child
 * @returns {Node[]}
 */
function ancestorsOf(child) {
  const parent = child instanceof ShadowRoot ? child.host : child.parentNode;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** The attributes that say what a button is for. */
const NAMING = ["target", "reaction", ...BUILT_IN];

/** `<like-button target="answer:5" reaction="up">` or `<like-button board="15">`: a live count, and the member's reaction. */
export class LikeButton extends HTMLElement {
  static observedAttributes = [...NAMING, "label", "lang", "compact", "disabled"];

  #view = createView(this);
  /** @type {import("./target.js").Target | undefined} */
  #target;
  #reaction = "like";
  /** The target and the reaction that the attributes named when the button was last on the page. */
  #naming = "";
  #warned = false;
  #errorTimer = 0;

  /**
   * Changes settings for all the buttons of the page. Call it again when a member signs in or out.
   * @param {Partial<Settings>} [changes]
   */
  static configure(changes = {}) {
    Object.assign(settings, changes);
    if ("token" in changes || "server" in changes) session.configure(settings.server, settings.token);
    else if (connected.size > 0) session.check();
    feed.refresh();
    for (const button of connected) button.#render();
  }

  /** Asks again who is signed in and what they have reacted to, as after your backend reacted for them. */
  static refresh() {
    session.check();
    feed.refresh();
  }

  constructor() {
    super();
    this.#view.button.addEventListener("click", () => this.#press());
  }

  /** The count shown: null until it is known, if there is no such target, and for a private reaction. */
  get count() {
    return this.#target?.shown(this.#reaction).count ?? null;
  }

  get liked() {
    return this.#target?.shown(this.#reaction).liked ?? false;
  }

  /** "missing" stands for a hidden target too, and for a reaction that the target's kind lacks. */
  get state() {
    if (!this.#target?.reactions) return this.#target && feed.failure ? "unavailable" : "loading";
    return this.#target.reactions.has(this.#reaction) ? this.#target.state : "missing";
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
    this.#showError("");
  }

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (!connected.has(this)) return;
    if (NAMING.includes(name)) this.#follow();
    else this.#render();
  }

  #follow() {
    this.#unfollow();
    this.#reaction = this.getAttribute("reaction") || "like";
    this.#warned = false;
    const builtIn = this.hasAttribute("comment") ? "comment" : "board";
    const name = this.getAttribute("target") || `${builtIn}:${this.getAttribute(builtIn) ?? ""}`;
    if (this.#naming !== `${name} ${this.#reaction}`) this.#showError("");
    this.#naming = `${name} ${this.#reaction}`;
    const [, kind, id] = name.match(/^(\w+):(.*)$/s) ?? [];
    if (kind && isID(id)) {
      this.#target = feed.follow(kind, id, this.#reaction);
      this.#target.addEventListener("update", this.#render);
    } else if (id !== "") {
      console.error("like-button: not a kind, a colon and a valid id:", name);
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

  /** The code with which the server would refuse a click, if the target's state tells. */
  get #refusal() {
    if (this.state === "missing") return "target_not_found";
    // A locked target still lets a member take a reaction back.
    return this.state === "locked" && !this.liked ? "target_locked" : null;
  }

  /** Why the button has no count, if a lookup failed. */
  get #outage() {
    if (!feed.failure || this.state !== "unavailable" || this.count !== null) return "";
    return explain(feed.failure.code, settings.unavailableLabel);
  }

  #render = () => {
    const { count, liked, state } = this;
    const { button } = this.#view;
    const [target, reaction, refusal] = [this.#target, this.#reaction, this.#refusal];
    if (target && feed.kinds && !feed.kinds.get(target.kind)?.has(reaction) && !this.#warned) {
      this.#warned = true;
      console.error(`like-button: the server has no kind "${target.kind}" with a reaction "${reaction}"`);
    }
    const readOnly = !target || refusal !== null || !session.member || this.#flag("disabled");
    button.setAttribute("aria-label", this.getAttribute("label") || (reaction === "like" ? settings.label : reaction));
    const tooltip = refusal ? explain(refusal) : this.#outage;
    if (tooltip) button.setAttribute("title", tooltip);
    else button.removeAttribute("title");
    button.setAttribute("aria-pressed", String(liked));
    // Unlike disabled, this leaves the count within reach of the keyboard.
    button.setAttribute("aria-disabled", String(readOnly));
    button.part.toggle("liked", liked);
    button.part.toggle("readonly", readOnly);
    button.part.toggle("saving", target?.lastClick(reaction)?.reaction === reaction);
    for (const name of ["locked", "missing", "unavailable"]) button.part.toggle(name, state === name);
    this.#view.count.toggleAttribute("hidden", target?.reactions?.get(reaction)?.private === true);
    const language = this.closest("[lang]")?.getAttribute("lang") ?? document.documentElement.lang;
    const blank = this.#outage ? "–" : "";
    this.#view.count.textContent = count === null ? blank : formatCount(count, language, this.#flag("compact"));
    this.#view.count.ariaLabel = this.#outage || null;
  };

  async #press() {
    const [target, reaction, naming, refusal] = [this.#target, this.#reaction, this.#naming, this.#refusal];
    if (!target || this.#flag("disabled")) return;
    if (refusal) return this.#showError(explain(refusal));
    const ancestors = ancestorsOf(this);
    /**
     * By the time of an event, the button may stand for another post or be gone. Then
     * the event starts at the nearest of its ancestors that is still on the page.
     * @param {string} type
     * @param {object} [more]
     */
    const emit = (type, more) => {
      const detail = { kind: target.kind, id: target.id, reaction, ...more };
      const reused = this.#naming !== naming;
      const origins = [!reused && this, (reused || !this.isConnected) && ancestors.find((ancestor) => ancestor.isConnected)];
      for (const origin of origins) if (origin) origin.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
    };
    this.#showError(session.member ? "" : this.#outage); // A touch screen shows no tooltip.
    if (!settings.token) return emit("likesignin");
    try {
      const outcome = await target.choose(reaction, !this.liked, session.ask());
      if (outcome === "saved") emit("likechange", target.shown(reaction));
      if (outcome === "signed out") emit("likesignin");
    } catch (error) {
      const { code = "no_reply", message } = /** @type {import("./call.js").Failure} */ (error);
      if (this.#naming === naming && this.isConnected) this.#showError(explain(code));
      emit("likeerror", { code, message });
      if (code === "unauthenticated") emit("likesignin");
    }
  }

  /** @param {string} text */
  #showError(text) {
    showStatus(this.#view, text);
    clearTimeout(this.#errorTimer);
    if (text) this.#errorTimer = setTimeout(() => this.#showError(""), ERROR_SHOWN_MS);
  }
}

if (!customElements.get("like-button")) customElements.define("like-button", LikeButton);
