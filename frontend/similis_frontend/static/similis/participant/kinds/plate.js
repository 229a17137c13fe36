/** @file The plate trial: type the two characters in a circle of dots, or say that none shows. */

import { element } from "../dom.js";
import { plainCharacters, say, sayRich } from "../texts.js";

/**
 * @typedef {{image: string, task: "numeric" | "alphanumeric", question?: string}} PlateTrial
 */

const TASKS = {
  numeric: {
    question: say("Which number do you see?"),
    hint: say("Two digits."),
    keyboard: "numeric",
    strangers: /[^0-9]/g,
  },
  alphanumeric: {
    question: say("Which two characters do you see?"),
    hint: say("Letters or digits. Capitals matter."),
    keyboard: "text",
    strangers: /[^0-9A-Za-z]/g,
  },
};

/**
 * @param {PlateTrial} trial
 * @returns {string[]}
 */
export function imageUrls(trial) {
  return [trial.image];
}

/**
 * @param {{opening_plates?: number}} practice
 * @returns {Node[]}
 */
export function opening({ opening_plates: count }) {
  const text = say(
    "The first {count} questions are different: you type the two characters that you see in " +
      "a circle of dots. They are not a test of your eyesight, and do not affect your pay.",
    { count },
  );
  return count ? [element("p", {}, text)] : [];
}

/**
 * @param {PlateTrial} trial
 * @returns {Node[]}
 */
export function instructions({ task }) {
  const steps = [
    sayRich("Each picture shows **two characters**, usually hidden in coloured dots."),
    sayRich("Type them from left to right, and press **Next**."),
    sayRich("Some may be very faint. If you cannot even guess, press **I can’t see it**."),
  ];
  if (task === "alphanumeric") {
    const cases = sayRich(
      "Type **capital and small letters as you see them**. " +
        "The letters I, J, O and small L never appear.",
    );
    steps.splice(2, 0, cases);
  }
  const tint = say("Please turn off any night mode that tints your screen.");
  return [
    element("ol", { class: "plate-guide" }, ...steps.map((parts) => element("li", {}, ...parts))),
    element("p", { class: "muted small" }, tint),
  ];
}

/**
 * @param {PlateTrial} trial
 * @param {import("./index.js").Controls} controls
 * @returns {HTMLElement}
 */
export function render(trial, { images: [image], submit }) {
  const { question, hint, keyboard, strangers } = { ...TASKS[trial.task], ...trial };
  const label = element("label", { for: "plate-response", tabindex: -1 }, question);
  const input = element("input", {
    id: "plate-response",
    "aria-describedby": "plate-hint",
    inputmode: keyboard,
    enterkeyhint: "next",
    autocapitalize: "none",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
    dir: "ltr",
  });
  const next = element("button", { type: "button", class: "button primary" }, say("Next"));
  next.disabled = true;
  const unseen = element("button", { type: "button", class: "button" }, say("I can’t see it"));
  image.alt = say("Two characters to read");
  image.draggable = false;
  // A touch screen's keyboard would cover the plate before it has been seen.
  (matchMedia("(pointer: coarse)").matches ? label : input).dataset.focus = "";

  const typed = () => plainCharacters(input.value).replace(strangers, "").slice(0, 2);
  const tidy = (event) => {
    // Changing the text in mid-composition makes Android keyboards repeat it.
    if (!event.isComposing && input.value !== typed()) input.value = typed();
    next.disabled = typed().length < 2;
  };
  input.addEventListener("input", tidy);
  input.addEventListener("compositionend", tidy);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && !next.disabled) next.onclick(event);
  });
  next.onclick = (event) => submit({ response: typed() }, event);
  unseen.onclick = (event) => submit({ response: "" }, event);

  const help = element("p", { id: "plate-hint" }, hint);
  return element(
    "div",
    { class: "plate" },
    element("div", { class: "plate-prompt" }, label, help),
    element("div", { class: "plate-image" }, image),
    element("div", { class: "plate-answer" }, input, next, unseen),
  );
}
