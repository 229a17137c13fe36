/** Keeps the `data-live` parts of a page current. */

const INTERVAL_MS = 2000;

/**
 * Fetch fresh copies of the live parts for as long as the page is open and in view.
 * @param {string} url Answers with the parts, rendered.
 * @param {(reached: boolean) => void} after Called after each try.
 */
export function keepLive(url, after) {
  const refresh = async () => {
    if (!document.hidden) {
      after(await replaceParts(url).catch(() => false));
    }
    setTimeout(refresh, INTERVAL_MS);
  };
  setTimeout(refresh, INTERVAL_MS);
}

/**
 * @param {string} url Answers with the parts, rendered.
 * @returns {Promise<boolean>} Whether the server gave them.
 */
async function replaceParts(url) {
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) return false;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    // A part with controls names its state, and is left alone, focus and all, while that holds.
    const same = part.dataset.live
      ? part.dataset.live === shown.dataset.live
      : part.isEqualNode(shown);
    if (!same) shown.replaceWith(part);
  }
  return true;
}
