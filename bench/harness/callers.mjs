// A closed loop of calls that stays inside one thread, so that no client or HTTP is measured with it.

const PAYLOAD = 'x'.repeat(100);

/**
 * @param {(text: string) => Promise<unknown>} echo
 * @param {{ callers: number, durationMs: number }} load
 * @returns {Promise<{ count: number, rate: number, p50Ms: number, p99Ms: number }>}
 */
export async function keepCalling(echo, { callers, durationMs }) {
  /** @type {number[]} */
  const times = [];
  const start = performance.now();
  let inTime = 0;
  const caller = async () => {
    for (let from = performance.now(); from < start + durationMs; from = performance.now()) {
      if ((await echo(PAYLOAD)) !== PAYLOAD) throw new Error('wrong result');
      const to = performance.now();
      times.push(to - from);
      if (to <= start + durationMs) inTime++;
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  times.sort((a, b) => a - b);
  const [p50Ms, p99Ms] = [0.5, 0.99].map((share) => times[Math.floor(share * times.length)]);
  return { count: times.length, rate: (inTime * 1000) / durationMs, p50Ms, p99Ms };
}
