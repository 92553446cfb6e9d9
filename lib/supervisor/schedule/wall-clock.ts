const DAY_MS = 24 * 3600 * 1000;

/** The clocks of a time zone. A reading is a date and time of day, in ms as if it were UTC. */
export class WallClock {
  private readonly format: Intl.DateTimeFormat;

  constructor(timeZone: string | undefined) {
    this.format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  }

  readingAt(timeMs: number): number {
    return timeMs + this.offsetAt(timeMs);
  }

  /** The first time at which the clock shows this reading, or jumps past it. */
  firstReaches(reading: number): number {
    // By the offsets before and after any change on that day.
    const [before, after] = [-DAY_MS, DAY_MS].map((away) => reading - this.offsetAt(reading + away));
    if (this.readingAt(before) === reading) return before;
    if (this.readingAt(after) === reading) return after;
    let [low, high] = [after, before];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.readingAt(middle) < reading) low = middle;
      else high = middle;
    }
    return high;
  }

  private offsetAt(timeMs: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT(?:([+-])(\d+):(\d+))?/.exec(this.format.format(timeMs)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }
}
