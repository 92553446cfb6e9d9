export interface ScheduleEntry {
  /** Five fields, from the minute to the day of the week, or six with the second first. */
  cron: string;
  /** Such as `Europe/Paris`. Default: the machine's. */
  timezone?: string;
  /** Then `signal` aborts, and `timeouts.graceMs` later the run's worker is terminated. Default: off. */
  timeoutMs?: number;
  /** It may block. Ticks that come before it has ended are skipped. */
  run(context: ScheduleContext): unknown;
}

export interface ScheduleContext {
  /** Aborts at shutdown, and after `timeoutMs`. */
  signal: AbortSignal;
  /** When the tick was due. */
  scheduledAt: Date;
}
