import { node, placeBeside } from "./view.js";

const STATUS_SHOWN_MS = 5000;

/** @type {Set<Status>} The statuses that show. */
const showing = new Set();

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Status is a short-lived text beside a button or a bar, which screen readers announce. */
export class Status {
  element = node("span", { part: "error", role: "status", popover: "manual" });
  #anchor;
  #timer = 0;

  /** @param {Element} anchor */
  constructor(anchor) {
    this.#anchor = anchor;
  }

  /** @param {string} text takes the place of any other element's text that it would overlap. */
  show(text) {
    const { element } = this;
    this.hide();
    if (!text || !element.isConnected) return;
    showing.add(this);
    element.textContent = text;
    element.togglePopover(true);
    placeBeside(element, this.#anchor);
    this.#timer = setTimeout(() => this.hide(), STATUS_SHOWN_MS);
    const placed = element.getBoundingClientRect();
    for (const other of showing) {
      if (other !== this && overlap(placed, other.element.getBoundingClientRect())) other.hide();
    }
  }

  hide() {
    if (!showing.delete(this)) return;
    clearTimeout(this.#timer);
    this.element.textContent = "";
    this.element.style.translate = "";
    if (this.element.isConnected) this.element.togglePopover(false);
  }
}
