// This module has the parts that several views are made of.

import { get, hasCode, isWrongKey, messageOf } from "./api.js";
import { badge, button, h, number, present } from "./dom.js";
import { hereWith, refresh } from "./links.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {(params: URLSearchParams) => Promise<Child[]>} View */
/**
 * A Column is a heading, how to fill a cell, and perhaps a class for both.
 * @template T
 * @typedef {[heading: Child, cell: (item: T, index: number) => Child | Child[], className?: string]} Column
 */

const pageSize = 25;

/** @param {Child | Child[]} title @param {Child | Child[]} [about] @param {Child[]} [controls] */
export const heading = (title, about, controls = []) =>
  h("div", "heading",
    h("div", {}, h("h1", { tabIndex: -1 }, title), about && h("p", "note", about)),
    h("div", "controls", controls));

/** @param {unknown} error @param {() => unknown} [retry] */
export const failure = (error, retry = refresh) =>
  h("div", { className: "failure", role: "alert" }, h("p", {}, messageOf(error)), button("Try again", retry));

/**
 * card is a titled part of a view. If its own data cannot be read it says so, and the rest of the view still shows.
 * @param {string} title @param {() => Promise<Child | Child[]>} load
 */
export async function card(title, load) {
  const content = await load().catch((error) => {
    if (isWrongKey(error) || hasCode(error, "unreachable")) throw error;
    return failure(error);
  });
  return h("section", { className: "card", ariaLabel: title }, h("h2", {}, title), content);
}

/** @param {...Promise<HTMLElement>} cards */
export const columns = async (...cards) => h("div", "columns", await Promise.all(cards));

/** @param {Record<string, number>} values by label */
export const figures = (values) =>
  h("dl", "figures", Object.entries(values).map(([label, n]) => h("div", {}, h("dt", {}, label), h("dd", {}, number(n)))));

/** @param {import("./types.js").Counts} counts */
export const tallies = (counts) =>
  h("span", "tallies", Object.entries(counts).filter(([, n]) => n > 0).map(([reaction, n]) => badge(`${reaction} ${number(n)}`)));

/** @param {import("./types.js").State} state */
export const stateBadge = (state) => state !== "open" && badge(state, state === "hidden" ? "bad" : "warn");

/** @param {number} share from 0 to 1 @param {string} text @param {string} [tone] */
export function bar(share, text, tone = "") {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span", `bar ${tone}`, h("span", { ariaHidden: "true" }, filled), text);
}

/**
 * choice is a menu whose value is a parameter of the URL, so that Back and reload keep it.
 * @param {string} label
 * @param {string} param
 * @param {string} chosen
 * @param {(string | [value: string, text: string])[]} options
 * @param {import("./api.js").Query} [alsoSet] for the parameters that hold only beside the old value
 */
export function choice(label, param, chosen, options, alsoSet) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  const menu = h("select", {}, pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
  menu.addEventListener("change", () => location.assign(hereWith({ ...alsoSet, [param]: menu.value })));
  return h("label", "choice", h("span", {}, label), menu);
}

/** @template T @param {T[]} items @param {Column<T>[]} layout @param {number} [first] */
const rows = (items, layout, first = 0) =>
  items.map((item, i) => h("tr", {}, layout.map(([, cell, className]) => h("td", className ?? {}, cell(item, first + i)))));

/** @template T @param {T[]} items @param {Column<T>[]} layout @param {string} empty */
export function table(items, layout, empty) {
  if (items.length === 0) return h("p", "empty", empty);
  const headings = layout.map(([title, , className = ""]) => h("th", { scope: "col", className }, title));
  return h("div", "table", h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows(items, layout))));
}

/**
 * pagedTable shows the first page of a list, and a button that adds the next.
 * @template T
 * @param {string} route @param {import("./api.js").Query} query @param {Column<T>[]} layout @param {string} empty
 */
export async function pagedTable(route, query, layout, empty) {
  /** @type {import("./types.js").Page<T>} */
  let page = await get(route, { ...query, limit: pageSize });
  const list = table(page.items, layout, empty);
  const footer = h("div", "more");
  const offerMore = () => footer.replaceChildren(...present([page.next_cursor && button("Show more", addPage)]));

  async function addPage() {
    footer.replaceChildren("Loading…"); // Without its button, a second click cannot add the same page again.
    try {
      page = await get(route, { ...query, limit: pageSize, cursor: page.next_cursor });
    } catch (error) {
      footer.replaceChildren(failure(error, addPage));
      footer.querySelector("button")?.focus();
      return;
    }
    const body = /** @type {HTMLTableSectionElement} */ (list.querySelector("tbody"));
    const added = rows(page.items, layout, body.rows.length);
    body.append(...added);
    offerMore();
    /** @type {HTMLElement | null | undefined} */ (added[0]?.querySelector("a, button, input"))?.focus();
  }

  offerMore();
  return h("div", {}, list, footer);
}

/**
 * selection gives a column of checkboxes, and buttons that act on the rows which are ticked.
 * @template T
 * @param {(item: T) => string} nameOf
 */
export function selection(nameOf) {
  /** @type {Map<HTMLInputElement, T>} */
  const boxes = new Map();
  /** @type {HTMLButtonElement[]} */
  const buttons = [];
  const all = h("input", { type: "checkbox", ariaLabel: "Select all", onchange: () => select(() => all.checked) });
  const chosen = () => [...boxes].filter(([box]) => box.checked).map(([, item]) => item);

  function update() {
    const n = chosen().length;
    all.checked = n === boxes.size;
    all.indeterminate = n > 0 && n < boxes.size;
    for (const control of buttons) control.disabled = n === 0;
  }

  /** @param {(item: T) => boolean} wanted */
  function select(wanted) {
    for (const [box, item] of boxes) box.checked = wanted(item);
    update();
  }

  /** @param {T} item */
  function cell(item) {
    const box = h("input", { type: "checkbox", ariaLabel: `Select ${nameOf(item)}`, onchange: update });
    boxes.set(box, item);
    update();
    return box;
  }

  /** @param {string} text @param {(items: T[]) => unknown} act @param {string} [className] */
  function action(text, act, className = "") {
    const control = button(text, () => act(chosen()), { className, disabled: true });
    buttons.push(control);
    return control;
  }

  return { column: /** @type {Column<T>} */ ([all, cell, "tick"]), select, action };
}
