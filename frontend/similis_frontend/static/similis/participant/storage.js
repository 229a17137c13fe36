/** @file What the page remembers across a reload or a closed tab, and whose it is. */

/**
 * What this tab alone remembers. It lies in the tab's history entry, which survives a reload.
 * @type {Record<string, unknown>}
 */
const tab = { ...history.state };

/**
 * @param {string} key
 * @param {unknown} value
 */
function keepInTab(key, value) {
  tab[key] = value;
  try {
    history.replaceState(tab, "");
  } catch {
    // Safari limits how often this may be called. The next call saves this value too.
  }
}

/** @returns {string} */
export function randomKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** JSON values by name. Where localStorage is refused, as in some frames, the tab keeps them. */
export class Store {
  #prefix;

  /** @param {string} prefix */
  constructor(prefix) {
    this.#prefix = prefix;
  }

  /**
   * @param {string} name
   * @returns {unknown} The value, or null.
   */
  get(name) {
    const key = this.#prefix + name;
    if (key in tab) return tab[key];
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value Null forgets it.
   */
  set(name, value) {
    const key = this.#prefix + name;
    if (key in tab || !setLocally(key, value)) keepInTab(key, value);
  }
}

/**
 * @param {string} key
 * @param {unknown} value
 * @returns {boolean} Whether localStorage took it.
 */
function setLocally(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/**
 * The people who have used one link in this browser, each with a store of their own.
 *
 * The browser remembers who consented last, and each tab remembers whom it serves. So a tab that
 * was left open never acts in the name of someone who came later.
 */
export class People {
  #prefix;
  #first;

  /**
   * @param {string} slug
   * @param {string} identity Empty for a link that names no one.
   */
  constructor(slug, identity) {
    this.#prefix = `similis/${slug}?${encodeURIComponent(identity)}#`;
    this.#first = new Store(this.#prefix);
  }

  /** @returns {string} The person who consented last. The first one's name is empty. */
  get latest() {
    return this.#first.get("latest") ?? "";
  }

  /** @param {string} person */
  set latest(person) {
    this.#first.set("latest", person);
  }

  /** @returns {string | null} The person at this tab, if the page has been told and only reloaded. */
  get present() {
    const [navigation] = performance.getEntriesByType("navigation");
    return navigation?.type === "reload" ? (tab.person ?? null) : null;
  }

  /** @param {string} person */
  set present(person) {
    keepInTab("person", person);
  }

  /**
   * @param {string} person
   * @returns {Store}
   */
  storeOf(person) {
    return person ? new Store(`${this.#prefix}${person}/`) : this.#first;
  }
}
