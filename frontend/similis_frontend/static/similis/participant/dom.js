/** @file Building and finding elements. */

/**
 * Make an element. Children that are strings become text, never markup.
 * @param {string} tag
 * @param {Record<string, string | number>} [attributes]
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return document.getElementById(id);
}

/**
 * Wait for one of some buttons to be pressed.
 * @param {Iterable<HTMLButtonElement>} buttons
 * @returns {Promise<string>} The value of that button.
 */
export function pressed(buttons) {
  return new Promise((resolve) => {
    for (const button of buttons) button.onclick = () => resolve(button.value);
  });
}
