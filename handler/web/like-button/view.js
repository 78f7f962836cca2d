// No markup is parsed and no <style> is inserted, so a strict Content-Security-Policy has nothing to refuse.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  :host { display: inline-block; position: relative; vertical-align: middle; }
  :host([hidden]) { display: none; }
  button {
    /* This red is dark where the page's text is dark, and light where that is light, with or without a color-scheme. */
    --accent: var(--like-color, oklch(from currentColor clamp(.48, (l - .6) * 100, .82) .19 15));
    display: inline-flex; align-items: center; gap: .4em; min-height: 2.25em; padding: 0 .85em;
    border: 1px solid color-mix(in srgb, currentColor 30%, transparent); border-radius: 2em;
    background: none; color: inherit; font: inherit; font-variant-numeric: tabular-nums;
    cursor: pointer; touch-action: manipulation;
  }
  button:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
  button[aria-disabled="true"] { cursor: default; border-color: transparent; }
  button[aria-pressed="true"] { border-color: currentColor; color: var(--accent); }
  button[aria-pressed="true"] svg { fill: currentColor; scale: 1.1; }
  /* A click that takes more than a second shows that it is not stored yet. */
  button[part~="saving"] { animation: saving 0s 1s forwards; }
  @keyframes saving { to { border-style: dashed; cursor: progress; } }
  svg { width: 1.15em; height: 1.15em; fill: transparent; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
  #count { min-width: 1ch; }
  /* It is displayed even while it is empty, or screen readers would not announce its text. */
  [role="status"] { display: block; position: absolute; inset: 0 auto auto 0; margin: 0; padding: 0; border: 0; pointer-events: none; }
  [role="status"]:not(:empty) {
    box-sizing: border-box; width: max-content; max-width: min(24em, 90vw); white-space: normal;
    padding: .25em .6em; border-radius: .4em;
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
  const status = node("span", { part: "error", role: "status", popover: "manual" });
  const root = host.attachShadow({ mode: "open", delegatesFocus: true });
  root.adoptedStyleSheets = [sheet];
  root.append(button, status);
  return { button, count, status };
}

/** The space between a status and its button, or the window's edge. */
const GAP_PX = 4;

/** @type {Set<HTMLElement>} The statuses that show. */
const showing = new Set();

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** @param {HTMLElement} status */
function hideStatus(status) {
  if (!showing.delete(status)) return;
  status.textContent = "";
  status.style.translate = "";
  if (status.isConnected) status.togglePopover(false);
}

/**
 * Shows a text by the button, or takes it away. It is in the top layer and
 * within the window, so that no container of the page clips or covers it.
 * It takes the place of any other button's text that it would overlap.
 * @param {{button: Element, status: Element}} view
 * @param {string} text
 */
export function showStatus(view, text) {
  const status = /** @type {HTMLElement} */ (view.status);
  hideStatus(status);
  if (!text || !status.isConnected) return;
  showing.add(status);
  status.textContent = text;
  status.togglePopover(true);
  const [button, own] = [view.button.getBoundingClientRect(), status.getBoundingClientRect()];
  const left = Math.max(GAP_PX, Math.min(button.left, document.documentElement.clientWidth - own.width - GAP_PX));
  const below = button.bottom + GAP_PX;
  const top = below + own.height > innerHeight ? button.top - GAP_PX - own.height : below;
  status.style.translate = `${left - own.left}px ${top - own.top}px`;
  const placed = status.getBoundingClientRect();
  for (const other of showing) {
    if (other !== status && overlap(placed, other.getBoundingClientRect())) hideStatus(other);
  }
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
