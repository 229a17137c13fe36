/** @file The page's screens, one visible at a time, and the bar above them. */

import { byId, element, pressed } from "./dom.js";
import { connection } from "./retry.js";

/**
 * Show one screen, and move the focus to it so that screen readers announce it.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function show(id) {
  const screen = byId(id);
  for (const other of screen.parentElement.children) other.hidden = other !== screen;
  scrollTo(0, 0);
  screen.querySelector("[data-focus], h1").focus({ preventScroll: true });
  return screen;
}

/**
 * Show a screen until one of its buttons is pressed.
 * @param {string} id
 * @returns {Promise<string>} The value of that button.
 */
export function ask(id) {
  return pressed(show(id).querySelectorAll("button"));
}

/**
 * @param {string} title
 * @param {string} help Appears if the wait is long.
 */
export function showWaiting(title, help) {
  byId("waiting-help").textContent = help;
  byId("waiting").querySelector("h1").textContent = title;
  show("waiting");
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} [action] The label of a button, if there is anything to do.
 * @returns {Promise<string>} Resolves when that button is pressed.
 */
export function showMessage(title, text, action) {
  const screen = byId("message");
  screen.querySelector("h1").textContent = title;
  screen.querySelector("p").textContent = text;
  Object.assign(screen.querySelector("button"), { textContent: action, hidden: !action });
  return ask("message");
}

/**
 * @param {string[]} codes The participant's completion codes, newest last.
 * @param {boolean} mayRepeat
 * @param {import("./api.js").Exit | null} exit
 * @returns {Promise<string>} Resolves if they ask for another session.
 */
export function showFinished(codes, mayRepeat, exit) {
  const code = byId("completion-code");
  const copy = byId("copy");
  code.textContent = codes.at(-1);
  copy.textContent = "Copy";
  copy.onclick = () => {
    getSelection().selectAllChildren(code);
    // Unlike navigator.clipboard, this works over plain HTTP and in another site's frame.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  };
  byId("earlier").textContent = `Your earlier codes: ${codes.slice(0, -1).join(", ")}`;
  byId("earlier").hidden = codes.length < 2;
  byId("repeat").hidden = !mayRepeat;
  byId("way-back").hidden = !exit;
  byId("code-help").hidden = Boolean(exit);
  copy.classList.toggle("primary", !exit);
  if (exit) byId("exit").replaceChildren(wayBack(exit));
  showProgress("");
  show("finished");
  return pressed([byId("repeat")]);
}

/**
 * A plain link or form, so that no script stands between finished work and its pay.
 * @param {import("./api.js").Exit} exit
 * @returns {HTMLElement}
 */
function wayBack({ label, url, form }) {
  const look = { class: "button primary" };
  if (!form) return element("a", { ...look, href: url }, label);
  const fields = Object.entries(form).map(([name, value]) =>
    element("input", { type: "hidden", name, value }),
  );
  const button = element("button", look, label);
  return element("form", { method: "post", action: url }, ...fields, button);
}

/**
 * @param {string} text
 * @param {number} [share] How much of the session is done, from 0 to 1. Without it there is no bar.
 */
export function showProgress(text, share) {
  byId("count").textContent = text;
  Object.assign(byId("progress"), { hidden: share === undefined, value: share ?? 0 });
}

/** Say in the bar when requests are failing. */
export function watchConnection() {
  const badge = byId("connection");
  connection.addEventListener("trouble", () => {
    Object.assign(badge, { textContent: "Reconnecting…", hidden: false });
  });
  connection.addEventListener("recovered", () => (badge.hidden = true));
}
