/** Deaths in a row, young and without having had work, that make a crash loop. */
export const MOST_FAILED_STARTS = 5;
/** A process or thread that has served for less than this has died young. */
export const YOUNG_MS = 1000;
const FIRST_PAUSE_MS = 25;

/** When to replace a worker, a copy or a program that has died, and when to give up. */
export class Backoff {
  failedStarts = 0;
  private youngDeaths = 0;

  constructor(private readonly longestPauseMs = 1000) {}

  /** A request that crashes its worker must not be a way to stop the server, so only a `fruitless` life counts. */
  noteDeath(young: boolean, fruitless: boolean): void {
    this.youngDeaths = young ? this.youngDeaths + 1 : 0;
    this.failedStarts = fruitless ? this.failedStarts + 1 : 0;
  }

  /** None after one young death. Then it doubles. */
  get pauseMs(): number {
    return this.youngDeaths < 2 ? 0 : Math.min(this.longestPauseMs, FIRST_PAUSE_MS * 2 ** (this.youngDeaths - 2));
  }

  get isCrashLoop(): boolean {
    return this.failedStarts >= MOST_FAILED_STARTS;
  }
}
