import { Binding, NAMING } from "./binding.js";
import { isEmoji, spell } from "./reactions.js";
import { feed, renderers, session, settings } from "./settings.js";
import { Status } from "./status.js";
import { attachView, createButton, createHeart, node } from "./view.js";

/** `<like-button target="answer:5" reaction="up">` or `<like-button board="15">`: a live count, and the member's reaction. */
export class LikeButton extends HTMLElement {
  static observedAttributes = [...NAMING, "reaction", "show", "label", "lang", "compact", "disabled"];

  #reaction = "like";
  #icon = node("slot", { name: "icon" }, createHeart());
  #view = createButton("count", this.#icon);
  #status = new Status(this.#view.button);
  #binding = new Binding(this, this.#status, () => this.#render());

  /**
   * Changes settings for all the buttons and bars of the page. Call it again when a member signs in or out.
   * @param {Partial<typeof settings>} [changes]
   */
  static configure(changes = {}) {
    Object.assign(settings, changes);
    if ("token" in changes || "server" in changes) session.configure(settings.server, settings.token);
    else if (renderers.size > 0) session.check();
    feed.refresh();
    for (const render of renderers) render();
  }

  /** Asks again who is signed in and what they have reacted to, as after your backend reacted for them. */
  static refresh() {
    session.check();
    feed.refresh();
  }

  /** The id of the guest that this browser has become, or null. It stays after a sign-in, so that your backend can merge it. */
  static get guest() {
    return session.guestID;
  }

  /** Drops the guest, as after your backend has merged it into a member, and reads the reactions again. */
  static forgetGuest() {
    session.forgetGuest();
    feed.refresh();
  }

  constructor() {
    super();
    attachView(this, this.#view.button, this.#status.element);
    this.#view.button.addEventListener("click", () => this.#binding.press(this.#reaction));
  }

  /** The number shown, which may be the score: null until it is known, if there is no such target, and for a private reaction. */
  get count() {
    const { target, state } = this.#binding;
    if (!target || state === "missing") return null;
    return this.#showsScore ? target.shownScore() : target.shown(this.#reaction).count;
  }

  get liked() {
    return this.#binding.target?.shown(this.#reaction).liked ?? false;
  }

  get state() {
    return this.#binding.state;
  }

  /** Does what a click on the button does. */
  click() {
    this.#view.button.click();
  }

  connectedCallback() {
    this.#follow();
  }

  disconnectedCallback() {
    this.#binding.disconnect();
  }

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (!this.#binding.connected) return;
    if (name === "reaction" || NAMING.includes(name)) this.#follow();
    else this.#render();
  }

  get #showsScore() {
    return this.getAttribute("show") === "score";
  }

  #follow() {
    const reaction = spell(this.getAttribute("reaction") || "like");
    if (reaction !== this.#reaction) this.#icon.replaceChildren(isEmoji(reaction) ? node("span", { part: "icon" }, reaction) : createHeart());
    this.#reaction = reaction;
    this.#binding.follow(reaction);
  }

  #render() {
    const [binding, reaction, { button, count }] = [this.#binding, this.#reaction, this.#view];
    binding.paint(button, reaction);
    button.ariaLabel = this.getAttribute("label") || (reaction === "like" ? settings.label : reaction);
    count.hidden = !this.#showsScore && binding.target?.reactions?.get(reaction)?.private === true;
    const [number, blank] = [this.count, binding.outage ? "–" : ""];
    count.textContent = number === null ? blank : binding.format(number);
    count.ariaLabel = binding.outage || null;
  }
}

if (!customElements.get("like-button")) customElements.define("like-button", LikeButton);
