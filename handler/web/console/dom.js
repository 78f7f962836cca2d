// This module builds elements. A string only ever becomes a text node, so ids, tags and keywords stay text.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Partial<HTMLElementTagNameMap[T]> | string} properties or a class
 * @param {...(Child | Child[])} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...present(children.flat()));
  return element;
}

/** @param {Child[]} children */
export const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/** part is an element that index.html has. @param {string} selector */
export const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} text @param {() => unknown} onclick @param {Partial<HTMLButtonElement>} [properties] */
export const button = (text, onclick, properties) => h("button", { type: "button", onclick, ...properties }, text);

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text);

/** @param {...(Child | Child[])} children */
export const note = (...children) => h("p", "note", ...children);

/** name keeps an id in a right-to-left script from reordering the words around it. @param {string} id */
export const name = (id) => h("bdi", {}, id);

/** @param {string} label @param {HTMLElement} input */
export const field = (label, input) => h("label", "field", h("span", {}, label), input);

/** @param {Partial<HTMLInputElement>} [properties] */
export const textInput = (properties) => h("input", { autocapitalize: "off", autocomplete: "off", spellcheck: false, ...properties });

/** @param {() => unknown} submit @param {...(Child | Child[])} children */
export function form(submit, ...children) {
  const element = h("form", {}, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** count gives "1 view" or "2 views". @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

/** @param {string} at */
export const time = (at) => h("time", { dateTime: at }, new Date(at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }));
