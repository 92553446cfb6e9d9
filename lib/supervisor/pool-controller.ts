/** What a stage has done since the last sample. */
export interface Sample {
  atMs: number;
  /** Those that serve, and those that are starting. */
  workers: number;
  starting: number;
  /** Whether work is waiting, or has been refused. */
  pressed: boolean;
  /** How many workers' worth of time was spent busy. */
  busy: number;
}

/** Pressure must last this long, since a burst is over before a worker could start. */
const GROW_AFTER_MS = 100;
const SHRINK_AFTER_MS = 1500;
/** A smaller pool must have room to spare, or it would have to grow again. */
const COMFORTABLE = 0.6;
/** Below this the workers are not what the work waits for. */
const SATURATED = 0.5;

/** Decides how many workers a stage should have. It is pure: time comes with the samples. */
export class PoolController {
  private pressedSince: number | undefined;
  private slackSince: number | undefined;
  private peakBusy = 0;

  constructor(
    private readonly min: number,
    private readonly max: number,
  ) {}

  next({ atMs, workers, starting, pressed, busy }: Sample): number {
    const saturated = pressed && busy >= SATURATED * (workers - starting);
    this.pressedSince = saturated ? (this.pressedSince ?? atMs) : undefined;
    const needed = (load: number): number => Math.max(this.min, Math.ceil(load / COMFORTABLE));
    if (saturated || starting > 0 || needed(busy) >= workers) {
      this.slackSince = undefined;
      this.peakBusy = 0;
    } else {
      this.slackSince ??= atMs;
      this.peakBusy = Math.max(this.peakBusy, busy);
    }

    // Doubling reaches any size in a few steps, and what is too much is retired again.
    if (this.pressedSince !== undefined && atMs - this.pressedSince >= GROW_AFTER_MS && starting === 0) {
      this.pressedSince = undefined;
      return Math.min(this.max, workers * 2);
    }
    if (this.slackSince === undefined || atMs - this.slackSince < SHRINK_AFTER_MS) return workers;
    const wanted = needed(this.peakBusy);
    this.slackSince = undefined;
    this.peakBusy = 0;
    return wanted;
  }
}
