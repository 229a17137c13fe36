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

/**
 * East Asian keyboards type full-width forms, and Arabic and Persian ones digits of their own.
 * @param {string} text
 * @returns {string} It in ASCII letters and digits.
 */
export function plainCharacters(text) {
  const digits = /[\u0660-\u0669\u06f0-\u06f9]/g;
  return text.normalize("NFKC").replace(digits, (digit) => digit.charCodeAt(0) % 16);
}
