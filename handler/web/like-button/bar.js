import { Binding, NAMING } from "./binding.js";
import { Menu } from "./menu.js";
import { isEmoji, spell } from "./reactions.js";
import { settings } from "./settings.js";
import { Status } from "./status.js";
import { attachView, createButton, node } from "./view.js";

const DEFAULT_OFFER = "👍 ❤️ 😄 🎉 👀";
/** A kind that takes one emoji takes them all, so this one stands for any. */
const ANY_EMOJI = "👍";

/** `<reaction-bar target="message:5" offer="👍 ❤️ 🎉">`: a live button for each emoji of a target, and a menu to add one. */
export class ReactionBar extends HTMLElement {
  static observedAttributes = [...NAMING, "offer", "label", "lang", "compact", "disabled"];

  /** @type {Map<string, ReturnType<typeof createButton>>} The buttons, by emoji, in the order in which they stand. */
  #buttons = new Map();
  /** @type {string[]} */
  #offer = [];
  #menu = new Menu((emoji) => this.#binding.press(emoji));
  #note = node("span", { part: "note" });
  #group = node("div", { part: "bar", role: "group" }, this.#menu.button, this.#menu.list, this.#note);
  #status = new Status(this.#group);
  /** @type {Binding} */
  #binding = new Binding(this, this.#status, () => this.#render());

  constructor() {
    super();
    attachView(this, this.#group, this.#status.element);
  }

  get state() {
    return this.#binding.state;
  }

  connectedCallback() {
    this.#readOffer();
    this.#binding.follow(ANY_EMOJI);
  }

  disconnectedCallback() {
    this.#binding.disconnect();
  }

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (!this.#binding.connected) return;
    if (name === "offer") this.#readOffer();
    if (!NAMING.includes(name)) return this.#render();
    this.#menu.close(); // It was opened for another target.
    this.#binding.follow(ANY_EMOJI);
  }

  #readOffer() {
    const names = (this.getAttribute("offer") ?? DEFAULT_OFFER).match(/\S+/g) ?? [];
    for (const name of names) if (!isEmoji(name)) console.error("reaction-bar: not an emoji:", name);
    this.#offer = [...new Set(names.filter(isEmoji).map(spell))];
  }

  /** The emoji that have a count, with the member's clicks on top, the commonest first. */
  #counts() {
    const { target, state } = this.#binding;
    if (!target || state === "missing") return [];
    const names = new Set([...target.counts.keys(), ...target.clicks.map(({ reaction }) => reaction)]);
    const all = [...names].filter(isEmoji).map((emoji) => ({ emoji, count: target.shown(emoji).count ?? 0 }));
    return all.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count);
  }

  #render() {
    const binding = this.#binding;
    const { target, state } = binding;
    const counts = this.#counts();
    const hadFocus = Boolean(this.shadowRoot?.activeElement);
    this.#group.ariaLabel = this.getAttribute("label") || settings.barLabel;
    this.#note.textContent = binding.outage;
    for (const [emoji, { button }] of this.#buttons) {
      if (counts.some((shown) => shown.emoji === emoji)) continue;
      button.remove();
      this.#buttons.delete(emoji);
    }
    for (const { emoji, count } of counts) {
      const view = this.#buttons.get(emoji) ?? this.#add(emoji);
      binding.paint(view.button, emoji);
      view.count.textContent = binding.format(count);
    }
    const offer = target && state !== "locked" && state !== "missing" && !binding.flag("disabled") ? this.#offer : [];
    this.#menu.update(settings.addLabel, offer, offer.filter((emoji) => target?.shown(emoji).liked));
    if (hadFocus) this.#keepFocus();
  }

  /** @param {string} emoji goes last, and then stays where it is, so that no button moves away under a finger as counts change. */
  #add(emoji) {
    const view = createButton(`count-${emoji}`, node("span", { part: "icon" }, emoji));
    view.button.ariaLabel = emoji;
    view.button.addEventListener("click", () => this.#binding.press(emoji));
    this.#menu.button.before(view.button);
    this.#buttons.set(emoji, view);
    return view;
  }

  /** If the focused button has gone, the focus stays in the bar. A keyboard's user would lose their place otherwise. */
  #keepFocus() {
    if (this.shadowRoot?.activeElement?.matches(":not([hidden])")) return;
    const heir = this.#menu.button.hidden ? [...this.#buttons.values()].at(-1)?.button : this.#menu.button;
    heir?.focus({ preventScroll: true });
  }
}

if (!customElements.get("reaction-bar")) customElements.define("reaction-bar", ReactionBar);
