/** @file One question of a questionnaire: a choice, a scale, a number or a short text. */

import { element } from "../dom.js";
import { plainCharacters, say } from "../texts.js";

/**
 * @typedef {object} Asked
 * @property {"single" | "multiple" | "scale" | "number" | "text"} type
 * @property {string} text
 * @property {boolean} required
 * @property {string[]} options
 * @property {number} [min]
 * @property {number} [max]
 * @property {string} [min_label]
 * @property {string} [max_label]
 * @property {number} [max_length]
 */

/**
 * @typedef {object} Field
 * @property {HTMLElement} view
 * @property {string} hint
 * @property {() => object | null} read The answer, or null while there is none that would do.
 */

const NAMED = { "aria-labelledby": "asked-text", "aria-describedby": "asked-hint" };

/** @returns {string[]} */
export function imageUrls() {
  return [];
}

/**
 * @param {{asked: Asked}} trial
 * @param {import("./index.js").Controls} controls
 * @returns {HTMLElement}
 */
export function render({ asked }, { submit }) {
  const field = ({ number: numberField, text: textField }[asked.type] ?? choiceField)(asked);
  const next = element("button", { class: "button primary", disabled: "" }, say("Next"));
  const skip = element("button", { type: "button", class: "button" }, say("Skip this question"));
  const form = element(
    "form",
    { class: "card sheet asked" },
    element("h1", { id: "asked-text", tabindex: -1, dir: "auto", "data-focus": "" }, asked.text),
    element("p", { id: "asked-hint", class: "muted" }, field.hint),
    field.view,
    element("div", { class: "actions" }, next, ...(asked.required ? [] : [skip])),
  );
  form.oninput = () => (next.disabled = !field.read());
  form.onsubmit = (event) => {
    event.preventDefault();
    if (field.read()) submit(field.read(), event);
  };
  skip.onclick = (event) => submit({}, event);
  return form;
}

/**
 * @param {Asked} asked
 * @returns {Field}
 */
function choiceField({ type, options, min_label: low = "", max_label: high = "" }) {
  const several = type === "multiple";
  const inputs = options.map(() =>
    element("input", { type: several ? "checkbox" : "radio", name: "option" }),
  );
  const labels = inputs.map((input, place) =>
    element("label", {}, input, element("bdi", {}, options[place])),
  );
  const role = several ? "group" : "radiogroup";
  const view = element("div", { class: `asked-options ${type}`, role, ...NAMED }, ...labels);
  const ends = [
    [options[0], low],
    [options.at(-1), high],
  ].filter(([, meaning]) => meaning);
  const meanings = ends.map(([point, meaning]) => `${point} = ${meaning}`).join("\n");
  return {
    view,
    hint: several ? say("Choose all that apply.") : meanings || say("Choose one answer."),
    read() {
      const choices = inputs.flatMap((input, place) => (input.checked ? [place] : []));
      return choices.length ? { choices } : null;
    },
  };
}

/**
 * @param {Asked} asked
 * @returns {Field}
 */
function numberField({ min = -Infinity, max = Infinity }) {
  // Phones' number pads have no minus sign.
  const inputmode = min >= 0 ? "decimal" : "text";
  const view = element("input", { inputmode, autocomplete: "off", dir: "ltr", ...NAMED });
  const hints = [
    [say("Type a number."), say("Type a number, at most {max}.", { max })],
    [
      say("Type a number, at least {min}.", { min }),
      say("Type a number from {min} to {max}.", { min, max }),
    ],
  ];
  return {
    view,
    hint: hints[Number(Number.isFinite(min))][Number(Number.isFinite(max))],
    read() {
      // Before three digits a comma may mark thousands, so there it is not taken for a point.
      const response = plainCharacters(view.value.trim()).replace(/,(?!\d{3}$)|\u066b/, ".");
      const isNumber = /^-?\d{1,15}(\.\d{1,15})?$/.test(response);
      return isNumber && Number(response) >= min && Number(response) <= max ? { response } : null;
    },
  };
}

/**
 * @param {Asked} asked
 * @returns {Field}
 */
function textField({ max_length: maxlength }) {
  const view = element("textarea", { rows: 4, maxlength, dir: "auto", ...NAMED });
  return {
    view,
    hint: say("Please write nothing that could identify you."),
    read: () => (view.value.trim() ? { response: view.value.trim() } : null),
  };
}
