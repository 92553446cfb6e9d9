// Taken now, so that an app's fake timers do not stop it.
const { hrtime } = process;

/** Monotonic. It is read for each request, and `performance.now()` takes a third longer. */
export function nowMs(): number {
  const time = hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}
