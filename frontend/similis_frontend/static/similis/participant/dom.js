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

const PROSE_TAGS =
  /^(p|br|hr|a|em|strong|s|code|pre|blockquote|[uo]l|li|h[3-6]|t(able|head|body|[rhd]))$/;
const PROSE_ATTRIBUTES = new Set(["href", "target", "rel", "title", "start"]);

/**
 * Build a researcher's text again from the parts that Markdown has. Anything else becomes text.
 * @param {string} html As the server has rendered it.
 * @returns {(Node | string)[]}
 */
export function prose(html) {
  const rebuilt = (node) => {
    if (!PROSE_TAGS.test(node.localName)) return node.textContent;
    const kept = [...node.attributes].filter(({ name }) => PROSE_ATTRIBUTES.has(name));
    const attributes = Object.fromEntries(kept.map(({ name, value }) => [name, value]));
    return element(node.localName, attributes, ...[...node.childNodes].map(rebuilt));
  };
  return [...new DOMParser().parseFromString(html, "text/html").body.childNodes].map(rebuilt);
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
