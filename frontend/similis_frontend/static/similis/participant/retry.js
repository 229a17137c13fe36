/** @file Riding out a bad connection. */

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;
const FIRST_TIMEOUT_MS = 10_000;
const LONGEST_TIMEOUT_MS = 120_000;

/** Fires "trouble" when a request first fails and "recovered" once none is failing. */
export const connection = new EventTarget();
let failing = 0;

/**
 * Repeat a request until it succeeds. Each try gets longer than the last, so that a request that
 * hangs is soon replaced and a slow line still gets through.
 * @template T
 * @param {(signal: AbortSignal, failures: number) => Promise<T>} attempt
 * @returns {Promise<T>}
 */
export async function persistently(attempt) {
  for (let failures = 0; ; failures++) {
    const limit = new AbortController();
    const timeout = Math.min(FIRST_TIMEOUT_MS * (failures + 1), LONGEST_TIMEOUT_MS);
    const timer = setTimeout(() => limit.abort(), timeout);
    try {
      const result = await attempt(limit.signal, failures);
      if (failures && --failing === 0) connection.dispatchEvent(new Event("recovered"));
      return result;
    } catch {
      if (!failures && ++failing === 1) connection.dispatchEvent(new Event("trouble"));
    } finally {
      clearTimeout(timer);
    }
    // The random part keeps a full lecture hall from coming back in step.
    const share = 1 - Math.random() / 2;
    await pause(share * Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS));
  }
}

/**
 * Wait, but no longer than until the browser is back online.
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
function pause(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      removeEventListener("online", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    addEventListener("online", wake);
  });
}
