// No markup is parsed and no <style> is inserted, so a strict Content-Security-Policy has nothing to refuse.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  :host { display: inline-block; position: relative; vertical-align: middle; }
  :host([hidden]) { display: none; }
  button {
    display: inline-flex; align-items: center; gap: .4em; min-height: 2.25em; padding: 0 .85em;
    border: 1px solid color-mix(in srgb, currentColor 30%, transparent); border-radius: 2em;
    background: none; color: inherit; font: inherit; font-variant-numeric: tabular-nums;
    cursor: pointer; touch-action: manipulation;
  }
  button:focus-visible { outline: 2px solid var(--like-color, #e11d48); outline-offset: 2px; }
  button[aria-disabled="true"] { cursor: default; border-color: transparent; }
  button[aria-pressed="true"] { border-color: currentColor; color: var(--like-color, #e11d48); }
  button[aria-pressed="true"] svg { fill: currentColor; scale: 1.1; }
  svg { width: 1.15em; height: 1.15em; fill: transparent; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
  #count { min-width: 1ch; }
  [role="status"] { position: absolute; z-index: 1; inset-block-start: 100%; inset-inline-start: 0; }
  [role="status"]:not(:empty) {
    width: max-content; margin-block-start: .3em; padding: .25em .6em; border-radius: .4em;
    background: CanvasText; color: Canvas; font-size: .8em;
  }
  @media (hover: hover) {
    button[aria-disabled="false"]:hover { background: color-mix(in srgb, currentColor 8%, transparent); }
  }
  @media (prefers-reduced-motion: no-preference) { svg { transition: fill .15s, scale .15s; } }
`);

const HEART = "M12 21 3.6 12.6a5.4 5.4 0 0 1 0-7.7 5.4 5.4 0 0 1 7.6 0l.8.8.8-.8a5.4 5.4 0 0 1 7.6 0 5.4 5.4 0 0 1 0 7.7Z";

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Node[]} children
 */
function node(tag, attributes, ...children) {
  const svg = tag === "svg" || tag === "path";
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Builds a button's shadow tree, and gives the parts that change.
 * @param {HTMLElement} host
 */
export function createView(host) {
  const heart = node("svg", { part: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, node("path", { d: HEART }));
  const count = node("span", { part: "count", id: "count" });
  // The count is the description and not the name, so a busy post does not keep renaming the button.
  const button = node("button", { part: "button", type: "button", "aria-describedby": "count" }, node("slot", { name: "icon" }, heart), count);
  const status = node("span", { part: "error", role: "status" });
  const root = host.attachShadow({ mode: "open", delegatesFocus: true });
  root.adoptedStyleSheets = [sheet];
  root.append(button, status);
  return { button, count, status };
}

/** @type {Map<string, Intl.NumberFormat>} A format is slow to make, and a page needs few. */
const formats = new Map();

/**
 * @param {number} count
 * @param {string} language the reader's own if it is empty or malformed
 * @param {boolean} compact
 */
export function formatCount(count, language, compact) {
  const key = `${language} ${compact}`;
  let format = formats.get(key);
  if (!format) {
    /** @type {Intl.NumberFormatOptions} */
    const options = { notation: compact ? "compact" : "standard" };
    try {
      format = new Intl.NumberFormat(language, options);
    } catch {
      format = new Intl.NumberFormat(undefined, options);
    }
    formats.set(key, format);
  }
  return format.format(count);
}
