/** @file What the page remembers across a reload or a closed tab. */

/**
 * JSON values by name, kept apart for each study and each ID in a link, since computers are shared.
 *
 * Where localStorage is refused, as in a frame of another site, values go into the tab's history
 * entry, which survives a reload though not a closed tab.
 */
export class Store {
  #prefix;
  /** @type {Record<string, unknown>} */
  #spare = { ...history.state };

  /**
   * @param {string} slug
   * @param {string} identity Empty for a link that names no one.
   */
  constructor(slug, identity) {
    this.#prefix = `similis/${slug}?${encodeURIComponent(identity)}#`;
  }

  /**
   * @param {string} name
   * @returns {unknown} The value, or null.
   */
  get(name) {
    if (name in this.#spare) return this.#spare[name];
    try {
      return JSON.parse(localStorage.getItem(this.#prefix + name));
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value Null forgets it.
   */
  set(name, value) {
    if (name in this.#spare || !this.#setLocally(name, value)) {
      this.#spare[name] = value;
      try {
        history.replaceState(this.#spare, "");
      } catch {
        // Safari limits how often this may be called. The next call saves this value too.
      }
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value
   * @returns {boolean} Whether localStorage took it.
   */
  #setLocally(name, value) {
    try {
      if (value === null) localStorage.removeItem(this.#prefix + name);
      else localStorage.setItem(this.#prefix + name, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }
}
