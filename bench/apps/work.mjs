// The job that pentaloop and every peer do, so that they differ only in how they serve it.

export const HELLO = 'Hello, World!';
export const LARGE = Buffer.alloc(64 * 1024, 'pentaloop ');
export const HUGE = Buffer.alloc(1024 * 1024, 'pentaloop ');
export const SLOW_MS = 20;
export const STAGE_MS = 5;
export const KNOWN_DELAY_MS = 10;

/**
 * Keeps the thread busy, as a handler that computes would.
 * @param {number} ms
 * @returns {string}
 */
export function burn(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end);
  return HELLO;
}

/**
 * The reply to a JSON POST.
 * @param {{ id: number, items: { quantity: number }[] }} order
 * @returns {{ id: number, quantity: number }}
 */
export function summarise({ id, items }) {
  return { id, quantity: items.reduce((sum, item) => sum + item.quantity, 0) };
}

/**
 * The reply to an API call.
 * @param {string} user
 * @param {string} language
 * @param {Parameters<typeof summarise>[0]} order
 * @returns {object}
 */
export function receipt(user, language, order) {
  return { user, language, order: summarise(order) };
}
