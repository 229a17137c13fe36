/**
 * Edits a list of objects that a form holds as JSON.
 *
 * An element with `data-list` has a hidden `textarea` with the JSON, a `template` of one entry, and
 * an `ol` for the entries. In the template, each control's `data-key` names what it edits, and
 * `data-lines` makes that a list with a member a line. A part with `data-types` belongs only to
 * entries whose `type` it lists. A button's `data-add` is the JSON of the entry that it adds.
 */

// It must put unsaved edits back before the lists are drawn.
import "./edits.js";

const MOVES = {
  "Move up": (entry) => entry.previousElementSibling?.before(entry),
  "Move down": (entry) => entry.nextElementSibling?.after(entry),
  Remove: (entry) => entry.remove(),
};

/** @param {HTMLElement} editor */
function attach(editor) {
  const [store, template, list] = ["textarea", "template", "ol"].map((tag) =>
    editor.querySelector(`:scope > ${tag}`),
  );
  const save = () => (store.value = JSON.stringify([...list.children].map(read)));
  const add = (values) => list.appendChild(entryOf(template, values, save));
  JSON.parse(store.value).forEach(add);
  list.addEventListener("input", ({ target }) => {
    showParts(target.closest("li"));
    save();
  });
  for (const button of editor.querySelectorAll("[data-add]")) {
    button.onclick = () => {
      add(JSON.parse(button.dataset.add)).querySelector("[data-key]").focus();
      save();
    };
  }
}

/**
 * @param {HTMLTemplateElement} template
 * @param {Record<string, string | number | boolean | string[]>} values
 * @param {() => void} moved Called when it has been moved or removed.
 * @returns {HTMLElement}
 */
function entryOf(template, values, moved) {
  const entry = document.importNode(template.content.firstElementChild, true);
  for (const control of entry.querySelectorAll("[data-key]")) {
    const value = values[control.dataset.key];
    if (value !== undefined) control.value = [value].flat().join("\n");
  }
  showParts(entry);
  const buttons = Object.assign(document.createElement("div"), { className: "actions moves" });
  for (const [textContent, move] of Object.entries(MOVES)) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent });
    button.onclick = () => {
      move(entry);
      moved();
      button.focus();
    };
    buttons.append(button);
  }
  entry.append(buttons);
  return entry;
}

/** @param {HTMLElement} entry */
function showParts(entry) {
  const type = entry.querySelector("[data-key=type]")?.value;
  for (const part of entry.querySelectorAll("[data-types]")) {
    part.hidden = !part.dataset.types.split(" ").includes(type);
    for (const control of part.querySelectorAll("[data-key]")) control.disabled = part.hidden;
  }
}

/**
 * @param {HTMLElement} entry
 * @returns {Record<string, string | string[]>} What its controls hold, without the empty ones.
 */
function read(entry) {
  const filled = [...entry.querySelectorAll("[data-key]:enabled")].filter(({ value }) => value);
  const lines = (text) => text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    filled.map(({ dataset, value }) => [dataset.key, "lines" in dataset ? lines(value) : value]),
  );
}

document.querySelectorAll("[data-list]").forEach(attach);
