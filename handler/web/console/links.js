// This module makes the console's own URLs. All that picks a view is in the hash, as in #/member?id=ann. An id is a
// parameter there and not part of a path, so any text can be one.

import { encode } from "./api.js";
import { h } from "./dom.js";

/** @param {string} view @param {import("./api.js").Query} [query] */
export const href = (view, query = {}) => `#/${view}${encode(query)}`;

/** here gives the view that the URL names, and its parameters. */
export function here() {
  const [, view, query] = /^#?\/?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  return { view, params: new URLSearchParams(query) };
}

/** hereWith is the present URL with some parameters changed. @param {import("./api.js").Query} changes */
export const hereWith = (changes) => href(here().view, { ...Object.fromEntries(here().params), ...changes });

/** refresh has the present view read its data again. */
export const refresh = () => void dispatchEvent(new Event("refresh"));

/** @param {string} text @param {string} url */
export const link = (text, url) => h("a", { href: url }, text);

/** @param {string} id */
export const memberLink = (id) => link(id, href("member", { id }));

/** @param {{kind: string, id: string}} target @param {string} [text] */
export const targetLink = ({ kind, id }, text = `${kind}:${id}`) => link(text, href("target", { kind, id }));
