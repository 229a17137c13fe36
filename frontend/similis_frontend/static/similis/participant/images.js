/** @file Fetching and decoding a trial's images before it is shown. */

import { byId } from "./dom.js";
import { kindOf } from "./kinds/index.js";
import { viewOf } from "./media.js";
import { persistently } from "./retry.js";

/** Where the web server keeps its copies of images that lie in S3. Empty if none do. */
const { copies } = JSON.parse(byId("config").textContent);

/** @type {WeakMap<import("./api.js").Trial, Promise<HTMLElement[]>>} */
const requested = new WeakMap();
/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/**
 * A trial's images, whole and decoded, in the order in which its kind lists them. Trials load one
 * after another, so that on a slow line later ones do not hold up the one that is needed first.
 * @param {import("./api.js").Trial} trial
 * @returns {Promise<HTMLElement[]>}
 */
export function imagesOf(trial) {
  if (!requested.has(trial)) {
    const urls = kindOf(trial).imageUrls(trial);
    latest = latest.then(() => Promise.all(urls.map(load)));
    requested.set(trial, latest);
  }
  return requested.get(trial);
}

/**
 * Uses fetch because an image element cannot be timed out and may accept half a file.
 * @param {string} url
 * @returns {Promise<HTMLElement>}
 */
function load(url) {
  return persistently(async (signal, failures) => {
    const get = (address) => fetch(address, { signal, cache: failures ? "reload" : "default" });
    // A copy costs the server least. Asking for the image itself makes one that is missing.
    const copy = copies && url.startsWith("/i/") ? await get(url.replace("/i", copies)) : null;
    const response = copy?.ok ? copy : await get(url);
    if (!response.ok) throw new Error(`${response.status}`);
    return viewOf(response);
  });
}
