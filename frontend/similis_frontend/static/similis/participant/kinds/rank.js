/** @file The n-rank-k trial: choose, in order, the references that are most like the query. */

import { element } from "../dom.js";
import { arrange, neighbour, rowCount } from "./rank-grid.js";

/**
 * @typedef {{query: string, references: string[], choose: number, opening_plates?: number}} RankTrial
 */

const MAX_CLICKS = 200;
const ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"];

/**
 * @param {RankTrial} trial
 * @returns {string[]}
 */
export function imageUrls(trial) {
  return [trial.query, ...trial.references];
}

/**
 * @param {RankTrial} trial
 * @returns {Node[]}
 */
export function instructions({ references, choose, opening_plates: plates }) {
  const bold = (text) => element("strong", {}, text);
  const step = (...parts) => element("li", {}, ...parts);
  const steps = [
    step("Look at the image in the ", bold("centre"), "."),
    step("Of the others, click or tap the one that is ", bold("most similar"), " to it."),
  ];
  if (choose > 1) {
    const onwards = choose > 2 ? `, and so on until you have ranked ${choose}.` : ".";
    steps.push(step("Then choose the ", bold("second most similar"), onwards));
  }
  steps.push(step("Press ", bold("Next"), ". To undo a choice, choose that image again."));

  const examples = references.map((_, index) => {
    const rank = references.length - 1 - index;
    return rank < choose
      ? element("div", { class: "tile chosen" }, label(ORDINALS[rank]))
      : element("div", { class: "tile" });
  });
  const diagram = arrange(element("div", { class: "tile query" }), examples);
  diagram.setAttribute("aria-hidden", "true");
  const opening =
    `The first ${plates} questions are different: you type the two characters that you see in ` +
    "a circle of dots. They are not a test of your eyesight, and do not affect your pay.";
  return [
    element("div", { class: "rank-guide" }, diagram, element("ol", {}, ...steps)),
    element("p", { class: "rank-guide-keys muted small" }, ...keyHelp(references.length)),
    ...(plates ? [element("p", {}, opening)] : []),
  ];
}

/**
 * @param {RankTrial} trial
 * @param {import("./index.js").Controls} controls
 * @returns {HTMLElement}
 */
export function render({ choose }, { images, elapsed, submit }) {
  const [queryImage, ...referenceImages] = images;
  const count = referenceImages.length;
  /** @type {number[]} */
  const choices = [];
  const clicks = [];

  queryImage.alt = "The centre image";
  const query = element("div", { class: "tile query" }, queryImage, label("Compare to this"));
  const tiles = referenceImages.map((image, index) =>
    element("button", { type: "button", class: "tile" }, image, label(""), key(`${index + 1}`)),
  );
  const hint = element("span", { "aria-live": "polite" });
  // Every hint takes its room from the start, so that the images never move under a finger.
  const room = Array.from({ length: choose + 1 }, (_, chosen) =>
    element("span", { class: "rank-room", "data-text": nextStep(chosen, choose) }),
  );
  const next = element("button", { type: "button", class: "button primary" }, "Next");
  // Focus starts on the question and not on a reference, which would favour that one.
  const heading = element("h1", { tabindex: -1, "data-focus": "" }, question(choose));
  const root = element(
    "div",
    { class: "rank", tabindex: -1, "data-rows": rowCount(count) },
    element("div", { class: "rank-prompt" }, heading, element("p", {}, hint, ...room)),
    element("div", { class: "rank-board" }, arrange(query, tiles)),
    element(
      "div",
      { class: "rank-next" },
      next,
      element("p", { class: "rank-keys" }, ...keyHelp(count)),
    ),
  );
  root.style.setProperty("--rows", rowCount(count));

  const update = () => {
    tiles.forEach((tile, index) => {
      const ordinal = ORDINALS[choices.indexOf(index)] ?? "";
      tile.querySelector(".tile-label").textContent = ordinal;
      tile.setAttribute("aria-pressed", Boolean(ordinal));
      tile.setAttribute("aria-label", `Image ${index + 1}${ordinal && `, ranked ${ordinal}`}`);
    });
    hint.textContent = nextStep(choices.length, choose);
    next.disabled = choices.length < choose;
  };

  const toggle = (reference, event, input) => {
    const log = (action, index) =>
      clicks.push({ reference: index, action, t_ms: elapsed(event), input });
    if (choices.includes(reference)) {
      choices.splice(choices.indexOf(reference), 1);
      log("deselect", reference);
    } else {
      if (choices.length === choose) log("deselect", choices.pop());
      choices.push(reference);
      log("select", reference);
    }
    update();
  };

  const finish = (event) => submit({ choices, clicks: clicks.slice(-MAX_CLICKS) }, event);

  // Safari calls every click a mouse's, so the device is read from the press before it.
  let pointer = "mouse";
  root.addEventListener("pointerdown", ({ pointerType }) => {
    pointer = ["touch", "pen"].includes(pointerType) ? pointerType : "mouse";
  });
  tiles.forEach((tile, index) => {
    tile.onclick = (event) => toggle(index, event, event.detail ? pointer : "keyboard");
  });
  next.onclick = finish;

  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const target = neighbour(count, tiles.indexOf(event.target), event.key);
    // The key's place and not its character, which on a French keyboard is no digit.
    const numbered = Number(/^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1]) - 1;
    if (event.key.startsWith("Arrow")) {
      tiles[target]?.focus();
    } else if (event.repeat) {
      if (event.key === "Tab") return;
    } else if (tiles[numbered]) {
      tiles[numbered].focus();
      toggle(numbered, event, "keyboard");
    } else if (event.key === "Backspace" && choices.length) {
      if (event.target === next) heading.focus();
      toggle(choices.at(-1), event, "keyboard");
    } else if (event.key === "Enter" && !next.disabled) {
      finish(event);
    } else {
      return;
    }
    event.preventDefault();
  });

  update();
  return root;
}

/**
 * @param {number} choose
 * @returns {string}
 */
function question(choose) {
  const which = choose === 1 ? "Which image is" : `Which ${choose} images are`;
  return `${which} most similar to the one in the centre?`;
}

/**
 * @param {number} chosen
 * @param {number} choose
 * @returns {string}
 */
function nextStep(chosen, choose) {
  if (chosen === choose) return "Press Next when you are sure.";
  if (chosen > 0) return `Now choose the ${ORDINALS[chosen]} most similar.`;
  return choose === 1 ? "Choose one." : "Choose the most similar first.";
}

/**
 * @param {number} count The number of references.
 * @returns {(Node | string)[]}
 */
function keyHelp(count) {
  const choosing = ["Choose with ", key("1"), "–", key(`${count}`), ", or the arrow keys and "];
  return [...choosing, key("Space"), ". Go on with ", key("Enter"), "."];
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function label(text) {
  return element("span", { class: "tile-label" }, text);
}

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
function key(name) {
  return element("kbd", {}, name);
}
