/** @file The n-rank-k trial: choose, in order, the references that are most like the query. */

import { element } from "../dom.js";
import { guide, label, renderChoice } from "./choice.js";
import { arrange, neighbour, rowCount } from "./rank-grid.js";

/**
 * @typedef {{query: string, references: string[], choose: number}} RankTrial
 */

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
export function instructions({ references, choose }) {
  const bold = (text) => element("strong", {}, text);
  const steps = [
    ["Look at the image in the ", bold("centre"), "."],
    ["Of the others, click or tap the one that is ", bold("most similar"), " to it."],
  ];
  if (choose > 1) {
    const onwards = choose > 2 ? `, and so on until you have ranked ${choose}.` : ".";
    steps.push(["Then choose the ", bold("second most similar"), onwards]);
  }
  const examples = references.map((_, index) => {
    const rank = references.length - 1 - index;
    return rank < choose
      ? element("div", { class: "tile chosen" }, label(ORDINALS[rank]))
      : element("div", { class: "tile" });
  });
  const diagram = arrange(element("div", { class: "tile query" }), examples);
  return guide(diagram, steps, references.length);
}

/**
 * @param {RankTrial} trial
 * @param {import("./index.js").Controls} controls
 * @returns {HTMLElement}
 */
export function render({ choose }, controls) {
  const [queryImage, ...images] = controls.images;
  queryImage.alt = "The centre image";
  const query = element("div", { class: "tile query" }, queryImage, label("Compare to this"));
  const board = {
    question: question(choose),
    hints: Array.from({ length: choose }, (_, chosen) => nextStep(chosen, choose)),
    marks: ORDINALS.slice(0, choose).map((text) => ({ text, spoken: `ranked ${text}` })),
    rows: rowCount(images.length),
    arrange: (tiles) => arrange(query, tiles),
    neighbour: (from, key) => neighbour(images.length, from, key),
  };
  return renderChoice(board, { ...controls, images });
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
  if (chosen > 0) return `Now choose the ${ORDINALS[chosen]} most similar.`;
  return choose === 1 ? "Choose one." : "Choose the most similar first.";
}
