/** @file The kinds of trial that the page can show, by the `kind` that the server sends. */

import * as plate from "./plate.js";
import * as rank from "./rank.js";

/**
 * @typedef {import("../api.js").Trial} Trial
 */

/**
 * @typedef {object} Controls What a trial on screen is given.
 * @property {HTMLImageElement[]} images Decoded, in the order of `imageUrls`.
 * @property {(event: Event) => number} elapsed Whole milliseconds from onset to an event.
 * @property {(answer: object, event: Event) => void} submit Ends the trial. The page adds `rt_ms`
 *   and `viewport` to the answer.
 */

/**
 * @typedef {object} Kind
 * @property {(trial: Trial) => string[]} imageUrls What must load before the trial is shown.
 * @property {(trial: Trial) => Node[]} instructions How to answer trials like this one.
 * @property {(trial: Trial, controls: Controls) => HTMLElement} render Builds the trial to fill the
 *   stage. Its descendant marked `data-focus` gets the focus.
 */

/** @type {Record<string, Kind>} */
const KINDS = { plate, rank };

/**
 * @param {Trial} trial
 * @returns {Kind}
 */
export function kindOf(trial) {
  return KINDS[trial.kind];
}
