// The work of the demo app, which its baseline does too.
const GREETING = 'Hello, World!';
const SLOW_EVERY = 200;
const SLOW_MS = 20;
/** A longer gap between two readings of the clock was spent off the CPU. */
const STEP_MS = 0.1;
let count = 0;

/** Counts only time on the CPU. To spin until a deadline would get cheaper with every thread beyond the cores. */
function slowly(): string {
  for (let workedMs = 0, last = performance.now(); workedMs < SLOW_MS;) {
    const now = performance.now();
    workedMs += Math.min(now - last, STEP_MS);
    last = now;
  }
  return GREETING;
}

export const DEMO_PAGES: Record<string, () => string> = {
  'GET /': () => GREETING,
  'GET /slow': slowly,
  'GET /uneven': () => (++count % SLOW_EVERY === 0 ? slowly() : GREETING),
};
