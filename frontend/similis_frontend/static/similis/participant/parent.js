/** @file Telling the page that frames this one how the visit ended. */

import { byId } from "./dom.js";

/** @type {{slug: string, origins: string[]}} */
const { slug, origins } = JSON.parse(byId("config").textContent);

// A browser delivers a message only if the parent's origin is the one named, but it logs an error
// for each other. Where it tells us the parent's origin, we name only that.
const known = location.ancestorOrigins?.[0];
const targets = origins.filter((origin) => [origin, "null", undefined].includes(known));

/** Whether a page that the study may know is waiting for this one. */
export const isEmbedded = parent !== window && targets.length > 0;

/**
 * @param {"finished" | "declined" | "turned_away"} outcome
 * @param {string | null} [code] The completion code.
 */
export function tellParent(outcome, code = null) {
  const message = { type: "similis:ended", study: slug, outcome, completion_code: code };
  if (isEmbedded) for (const origin of targets) parent.postMessage(message, origin);
}
