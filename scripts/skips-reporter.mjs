// Names the tests that were skipped, which Node's dot reporter shows as if they had passed.

/**
 * @param {AsyncIterable<import('node:test/reporters').TestEvent>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* skips(events) {
  const lines = new Set();
  for await (const { type, data } of events) {
    if (type !== 'test:pass' || data.skip === undefined || data.skip === false) continue;
    lines.add(
      `Skipped: ${data.name} (${typeof data.skip === 'string' && data.skip ? data.skip : 'no reason given'})\n`,
    );
  }
  yield* lines;
}
