/** @file The page's words, in the study's language and with the researcher's replacements. */

import { byId, element } from "./dom.js";

/** @type {Map<string, string>} By the English text. */
const TEXTS = new Map(Object.entries(JSON.parse(byId("config").textContent).texts));

/**
 * @param {string} english
 * @param {Record<string, string | number>} [values] For its `{placeholders}`.
 * @returns {string}
 */
export function say(english, values = {}) {
  return (TEXTS.get(english) ?? english).replace(/\{(\w+)\}/g, (all, name) => values[name] ?? all);
}

/**
 * The same for a text that has `**bold**` words or elements as values. Nothing in it is markup.
 * @param {string} english
 * @param {Record<string, string | number | Node>} [values]
 * @returns {(Node | string)[]}
 */
export function sayRich(english, values = {}) {
  const filled = (text) =>
    text.split(/\{(\w+)\}/).map((part, place) => (place % 2 ? values[part] : part));
  return say(english)
    .split("**")
    .flatMap((text, place) => (place % 2 ? element("strong", {}, ...filled(text)) : filled(text)));
}
