/** @file What trials share in which a person chooses among images, by mouse, touch or keyboard. */

import { element } from "../dom.js";
import { say, sayRich } from "../texts.js";

/**
 * @typedef {object} Board What is particular to one kind of such trial.
 * @property {string} question
 * @property {string[]} hints What to do next, by how many images are chosen so far.
 * @property {{text: string, spoken: string}[]} marks One for each choice, in order.
 * @property {number} rows Of the grid, which has three columns.
 * @property {(tiles: HTMLElement[]) => HTMLElement} arrange Builds the grid.
 * @property {(from: number, key: string) => number} neighbour The image that an arrow key leads to
 *   from another, or from -1 at the start.
 */

const MAX_CLICKS = 200;

/**
 * @param {HTMLElement} diagram
 * @param {(Node | string)[][]} steps Up to the last one, which is to press Next.
 * @param {number} count The number of images to choose among.
 * @returns {Node[]} Instructions.
 */
export function guide(diagram, steps, count) {
  const last = sayRich("Press **Next**. To undo a choice, choose that image again.");
  const list = element("ol", {}, ...[...steps, last].map((parts) => element("li", {}, ...parts)));
  diagram.setAttribute("aria-hidden", "true");
  return [
    element("div", { class: "choice-guide" }, diagram, list),
    element("p", { class: "choice-guide-keys muted small" }, ...keyHelp(count)),
  ];
}

/**
 * @param {Board} board
 * @param {import("./index.js").Controls} controls With only the images that can be chosen.
 * @returns {HTMLElement}
 */
export function renderChoice(board, { images, elapsed, submit }) {
  const choose = board.marks.length;
  const hints = [...board.hints, say("Press Next when you are sure.")];
  /** @type {number[]} */
  const choices = [];
  const clicks = [];

  const tiles = images.map((image, index) =>
    element("button", { type: "button", class: "tile" }, image, label(""), key(`${index + 1}`)),
  );
  const hint = element("span", { "aria-live": "polite" });
  // Every hint takes its room from the start, so that the images never move under a finger.
  const room = hints.map((text) => element("span", { class: "choice-room", "data-text": text }));
  const next = element("button", { type: "button", class: "button primary" }, say("Next"));
  // Focus starts on the question and not on an image, which would favour that one.
  const heading = element("h1", { tabindex: -1, "data-focus": "", dir: "auto" }, board.question);
  const root = element(
    "div",
    { class: "choice", tabindex: -1, "data-rows": board.rows },
    element("div", { class: "choice-prompt" }, heading, element("p", {}, hint, ...room)),
    element("div", { class: "choice-board" }, board.arrange(tiles)),
    element(
      "div",
      { class: "choice-next" },
      next,
      element("p", { class: "choice-keys" }, ...keyHelp(tiles.length)),
    ),
  );
  root.style.setProperty("--rows", board.rows);

  const update = () => {
    tiles.forEach((tile, index) => {
      const mark = board.marks[choices.indexOf(index)];
      tile.querySelector(".tile-label").textContent = mark?.text ?? "";
      tile.setAttribute("aria-pressed", Boolean(mark));
      const name = images[index].textContent || say("Image {number}", { number: index + 1 });
      tile.setAttribute("aria-label", mark ? `${name}, ${mark.spoken}` : name);
    });
    hint.textContent = hints[choices.length];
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
    const target = board.neighbour(tiles.indexOf(event.target), event.key);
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
 * @param {number} count The number of images.
 * @returns {(Node | string)[]}
 */
function keyHelp(count) {
  return sayRich("Choose with {digits}, or the arrow keys and {space}. Go on with {enter}.", {
    digits: element("span", { dir: "ltr" }, key("1"), "–", key(`${count}`)),
    space: key(say("Space")),
    enter: key(say("Enter")),
  });
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
export function label(text) {
  return element("span", { class: "tile-label" }, text);
}

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
function key(name) {
  return element("kbd", {}, name);
}
