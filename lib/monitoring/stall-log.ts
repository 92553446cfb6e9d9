import type { ServeOptions } from '../types/options.js';
import type { Stall } from '../types/server.js';

const WINDOW_MS = 60_000;
const MOST_PER_WINDOW = 10;

export function workerName(workerId: number, stage: string | undefined): string {
  return stage === undefined ? `worker ${workerId}` : `worker ${workerId} of stage ${JSON.stringify(stage)}`;
}

function describe({ ms, ended, workerId, stage, route, location, stack, advice }: Stall): string[] {
  const what = `${workerName(workerId, stage)} ${ended ? 'stalled' : 'has been stalled'} for ${ms} ms`;
  // A client chooses the path.
  const during = route === undefined ? '' : ` in ${JSON.stringify(route).slice(1, -1)}`;
  const noStack = ended ? '    (no stack was caught)' : '    (in a native call: the stack follows when that returns)';
  return [`pentaloop: ${what}${during}${location ? `, at ${location}` : ''}`, stack || noStack, `  ${advice}`];
}

/** Writes each place that stalls once a minute, and only so many places. */
export class StallLog {
  format: ServeOptions['stallFormat'];
  private readonly places = new Set<string>();
  private since = -Infinity;
  private skipped = 0;

  constructor(private readonly write: (text: string) => void) {}

  add(stall: Stall, now = performance.now()): void {
    if (now - this.since >= WINDOW_MS) {
      this.since = now;
      this.places.clear();
    }
    // Without the column, which differs from one sample of a loop to the next.
    const place = `${stall.ended} ${stall.route} ${stall.location?.replace(/:\d+$/, '')}`;
    if (this.places.has(place) || this.places.size >= MOST_PER_WINDOW) {
      if (stall.ended) this.skipped++;
      return;
    }
    this.places.add(place);
    const { skipped } = this;
    this.skipped = 0;
    if (this.format === 'json') {
      return this.write(JSON.stringify({ event: 'stall', time: new Date(), ...stall, skipped }));
    }
    const note = skipped > 0 ? [`  Stalls that were not logged since the last report: ${skipped}.`] : [];
    this.write([...describe(stall), ...note].join('\n'));
  }
}
