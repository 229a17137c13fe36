/** @file Where a ranking trial's images go on a 3 x 3 grid, whose cells count 0 to 8 as one reads. */

import { element } from "../dom.js";

const QUERY_CELL = 4;

/**
 * The cell of each reference, by the number of references.
 * @type {Record<number, number[]>}
 */
const REFERENCE_CELLS = {
  2: [3, 5],
  3: [1, 3, 5],
  4: [1, 3, 5, 7],
  5: [0, 1, 2, 3, 5],
  6: [0, 2, 3, 5, 6, 8],
  7: [0, 1, 2, 3, 5, 6, 8],
  8: [0, 1, 2, 3, 5, 6, 7, 8],
};

const DIRECTIONS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const row = (cell) => Math.floor(cell / 3);
const column = (cell) => cell % 3;

/**
 * @param {number} count The number of references.
 * @returns {number} How many rows of the grid they use.
 */
export function rowCount(count) {
  return new Set(REFERENCE_CELLS[count].map(row)).size;
}

/**
 * @param {HTMLElement} query
 * @param {HTMLElement[]} references
 * @returns {HTMLElement} The grid, without its empty rows.
 */
export function arrange(query, references) {
  const cells = [QUERY_CELL, ...REFERENCE_CELLS[references.length]];
  const tiles = [query, ...references];
  const top = row(cells[1]);
  tiles.forEach((tile, index) => {
    tile.style.gridArea = `${row(cells[index]) - top + 1} / ${column(cells[index]) + 1}`;
  });
  const grid = element("div", { class: "choice-grid" }, ...tiles);
  grid.style.setProperty("--rows", rowCount(references.length));
  return grid;
}

/**
 * The reference that an arrow key leads to: straight ahead if there is one, or else the nearest on
 * that side.
 * @param {number} count The number of references.
 * @param {number} from The index of a reference, or -1 for the query.
 * @param {string} key
 * @returns {number} Its index, or -1 if there is none or the key is no arrow.
 */
export function neighbour(count, from, key) {
  if (!(key in DIRECTIONS)) return -1;
  const [down, right] = DIRECTIONS[key];
  const start = REFERENCE_CELLS[count][from] ?? QUERY_CELL;
  const costs = REFERENCE_CELLS[count].map((cell) => {
    const rows = row(cell) - row(start);
    const columns = column(cell) - column(start);
    const ahead = rows * down + columns * right;
    const aside = Math.abs(rows * right + columns * down);
    return ahead > 0 ? ahead + 3 * aside : Infinity;
  });
  const least = Math.min(...costs);
  return least === Infinity ? -1 : costs.indexOf(least);
}
