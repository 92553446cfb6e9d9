import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Long enough for a loaded machine. A passing test never waits this long. */
const patienceMs = 40_000;

/** Resolves with the first truthy result of `condition`, which may be async. */
export async function until(condition, what = String(condition), timeoutMs = patienceMs) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(10);
  }
}

/** Turns a promise that never settles into a failure that names it. */
export async function within(promise, what, timeoutMs = patienceMs) {
  let timer;
  const expiry = new Promise((_, reject) => {
    timer = setTimeout(reject, timeoutMs, new Error(`gave up waiting for ${what}`));
  });
  try {
    return await Promise.race([promise, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves with what `measure` returns once that has not changed for `quietMs`: how a test sees backpressure. */
export async function plateau(measure, quietMs = 200) {
  let last;
  let since = performance.now();
  await until(async () => {
    const value = await measure();
    if (value !== last) [last, since] = [value, performance.now()];
    return performance.now() - since >= quietMs;
  }, `${measure} to level off`);
  return last;
}

/** Tells whether `promise` is still unsettled after `ms`. A slow machine can only make this truer. */
export function isPending(promise, ms = 50) {
  const settled = () => false;
  return Promise.race([promise.then(settled, settled), sleep(ms, true)]);
}
