// No markup is parsed and no <style> is inserted, so a strict Content-Security-Policy has nothing to refuse.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  :host { display: inline-block; position: relative; vertical-align: middle; }
  :host([hidden]), button[hidden], [part="note"]:empty { display: none; }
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
  [part="count"] { min-width: 1ch; }
  [role="group"] { display: flex; flex-wrap: wrap; gap: .35em; align-items: center; }
  [role="group"] button { justify-content: center; min-width: 2.25em; max-width: 100%; padding: 0 .65em; overflow-wrap: anywhere; }
  [role="group"] button[aria-pressed="true"], button[aria-checked="true"] { box-shadow: inset 0 0 0 1px; }
  [role="menu"] {
    position: absolute; inset: 0 auto auto 0; box-sizing: border-box; flex-wrap: wrap; gap: .15em;
    width: max-content; max-width: min(22em, 90vw); max-height: 45vh; margin: 0; padding: .3em;
    border: 1px solid GrayText; border-radius: .8em; background: Canvas; color: CanvasText;
  }
  [role="menu"]:popover-open { display: flex; }
  [role="group"] [role="menu"] button { padding: 0 .3em; border-color: transparent; font-size: 1.25em; }
  /* It is displayed even while it is empty, or screen readers would not announce its text. */
  [role="status"] { display: block; position: absolute; inset: 0 auto auto 0; margin: 0; padding: 0; border: 0; pointer-events: none; }
  [role="status"]:not(:empty) {
    box-sizing: border-box; width: max-content; max-width: min(24em, 90vw); white-space: normal;
    padding: .25em .6em; border-radius: .4em;
    background: CanvasText; color: Canvas; font-size: .8em;
  }
  @media (hover: hover) {
    button:not([aria-disabled="true"]):hover { background: color-mix(in srgb, currentColor 8%, transparent); }
  }
  @media (pointer: coarse) { [role="group"] button { min-width: 44px; min-height: 44px; box-sizing: border-box; } }
  @media (prefers-reduced-motion: no-preference) { svg { transition: fill .15s, scale .15s; } }
`);

const HEART = "M12 21 3.6 12.6a5.4 5.4 0 0 1 0-7.7 5.4 5.4 0 0 1 7.6 0l.8.8.8-.8a5.4 5.4 0 0 1 7.6 0 5.4 5.4 0 0 1 0 7.7Z";

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function node(tag, attributes, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function createHeart() {
  const svg = "http://www.w3.org/2000/svg";
  const path = furnish(document.createElementNS(svg, "path"), { d: HEART }, []);
  return furnish(document.createElementNS(svg, "svg"), { part: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, [path]);
}

/**
 * @param {string} id The count's id, which no other node of the shadow tree may have.
 * @param {Node} icon
 */
export function createButton(id, icon) {
  const count = node("span", { part: "count", id });
  // The count is the description and not the name, so a busy post does not keep renaming the button.
  return { button: node("button", { part: "button", type: "button", "aria-describedby": id }, icon, count), count };
}

/**
 * @param {HTMLElement} host
 * @param {Node[]} children
 */
export function attachView(host, ...children) {
  const root = host.attachShadow({ mode: "open", delegatesFocus: true });
  root.adoptedStyleSheets = [sheet];
  root.append(...children);
}

/** The space between a popover and its anchor, or the window's edge. */
const GAP_PX = 4;

/**
 * Moves an open popover below its anchor, or else above it, and within the window.
 * A popover is in the top layer, so no container of the page clips or covers it.
 * @param {HTMLElement} popover
 * @param {Element} anchor
 */
export function placeBeside(popover, anchor) {
  popover.style.translate = "";
  const [beside, own] = [anchor.getBoundingClientRect(), popover.getBoundingClientRect()];
  const left = Math.max(GAP_PX, Math.min(beside.left, document.documentElement.clientWidth - own.width - GAP_PX));
  const below = beside.bottom + GAP_PX;
  const top = below + own.height > innerHeight ? beside.top - GAP_PX - own.height : below;
  popover.style.translate = `${left - own.left}px ${top - own.top}px`;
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
