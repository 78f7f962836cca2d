import { node, placeBeside } from "./view.js";

/** Menu is a bar's button for adding a reaction, with the emoji that it opens. Its keys are those of ARIA's menu button. */
export class Menu {
  button = node("button", { part: "add", type: "button", "aria-haspopup": "menu", "aria-expanded": "false" }, "+");
  list = node("div", { part: "menu", role: "menu", popover: "auto" });
  /** @type {string[]} */
  #offer = [];
  /** @type {string[]} */
  #mine = [];
  #choose;

  /** @param {(emoji: string) => void} choose */
  constructor(choose) {
    this.#choose = choose;
    // Without this tie, a press on the button would dismiss the open menu, and its click would open it again.
    /** @type {HTMLButtonElement} */ (this.button).popoverTargetElement = this.list;
    this.button.addEventListener("click", (event) => {
      event.preventDefault();
      if (this.#isOpen) this.close();
      else this.#open(0);
    });
    this.button.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      this.#open(event.key === "ArrowUp" ? -1 : 0);
    });
    this.list.addEventListener("beforetoggle", (event) => {
      this.button.ariaExpanded = String(/** @type {ToggleEvent} */ (event).newState === "open");
    });
    this.list.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /**
   * @param {string} label
   * @param {string[]} offer With none, the button is hidden.
   * @param {string[]} mine those of them that the member has given
   */
  update(label, offer, mine) {
    if (String(offer) !== String(this.#offer)) this.close();
    [this.#offer, this.#mine] = [offer, mine];
    this.button.ariaLabel = this.button.title = this.list.ariaLabel = label;
    this.button.hidden = offer.length === 0;
    this.#markMine();
  }

  close() {
    if (!this.#isOpen) return;
    const { activeElement } = /** @type {ShadowRoot} */ (this.list.getRootNode());
    if (this.list.contains(activeElement)) this.button.focus();
    this.list.togglePopover(false);
  }

  get #isOpen() {
    return this.list.matches(":popover-open");
  }

  get #items() {
    return [...this.list.querySelectorAll("button")];
  }

  /** @param {number} focused The items are made only now, since most menus of a page are never opened. */
  #open(focused) {
    this.list.replaceChildren(...this.#offer.map((emoji) => {
      const item = node("button", { part: "option", type: "button", role: "menuitemcheckbox", tabindex: "-1" }, emoji);
      item.addEventListener("click", () => {
        this.close();
        this.#choose(emoji);
      });
      return item;
    }));
    this.#markMine();
    this.list.togglePopover(true);
    placeBeside(this.list, this.button);
    this.#items.at(focused)?.focus();
  }

  #markMine() {
    for (const item of this.#items) item.ariaChecked = String(this.#mine.includes(item.textContent ?? ""));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    // After Tab, the browser moves on from the button, which has the focus again by then.
    if (event.key === "Tab") return this.close();
    const items = this.#items;
    const at = items.findIndex((item) => item === event.target);
    const ahead = getComputedStyle(this.list).direction === "rtl" ? -1 : 1;
    const next = { ArrowRight: at + ahead, ArrowLeft: at - ahead, ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined && event.key !== "Escape") return;
    event.preventDefault();
    if (next === undefined) this.close();
    else items.at(next % items.length)?.focus();
  }
}
