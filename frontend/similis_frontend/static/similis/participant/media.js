/** @file How each medium's rendition becomes an element of a trial. */

import { element } from "./dom.js";

/**
 * @param {Response} response A rendition, or an image of a trial's own, such as a plate.
 * @returns {Promise<HTMLElement>} It is ready to be drawn.
 */
export function viewOf(response) {
  const isCard = response.headers.get("Content-Type")?.startsWith("image/svg");
  return isCard ? textView(response) : imageView(response);
}

/**
 * @param {Response} response
 * @returns {Promise<HTMLImageElement>}
 */
async function imageView(response) {
  const image = new Image();
  image.alt = "";
  image.decoding = "sync";
  image.src = URL.createObjectURL(await response.blob());
  try {
    await image.decode();
  } finally {
    URL.revokeObjectURL(image.src);
  }
  return image;
}

/**
 * The card's text as text, which the browser wraps by its script's rules and can read aloud.
 * @param {Response} response
 * @returns {Promise<HTMLElement>}
 */
async function textView(response) {
  const card = new DOMParser().parseFromString(await response.text(), "image/svg+xml");
  if (card.querySelector("parsererror")) throw new Error("The text came incomplete.");
  const measure = (name) => Number(card.documentElement.getAttribute(name));
  const words = element("span", { dir: "auto" }, card.querySelector("title").textContent);
  words.style.fontSize = `${(100 * measure("data-trial-size")) / measure("width")}cqmin`;
  // A browser's translation would change the stimuli.
  return element("span", { class: "tile-text", translate: "no" }, words);
}
