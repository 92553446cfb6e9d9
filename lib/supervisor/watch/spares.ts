import type { Spare, Spawn, StartRunner } from '../runner.js';

/** Before spares are replaced, so that they do not take the CPU from the reload that has used them. */
const PAUSE_MS = 100;

/**
 * Workers that have loaded all but the app, for the next reload under `watch`. Node and the TypeScript compiler take
 * several times as long to start as a small app does.
 */
export class Spares {
  private spares: (Spare & { app: string })[] = [];
  /** One for each worker that has been asked for. */
  private owed = 0;
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly watchList: string,
    private readonly spawn: Spawn,
  ) {}

  readonly start: StartRunner = (spec, events) => {
    // A spare's compiler reads from the disk.
    if (spec.oldModules) return this.spawn().run(spec, events);
    let spare = this.spares.shift();
    // It has the tsconfig of another release.
    if (spare && spare.app !== spec.app) spare = void spare.discard();
    this.owed++;
    return (spare ?? this.spawn()).run(spec, {
      onMessage: (message) => {
        if (message.type === 'started' || message.type === 'failed') this.replaceSoon(spec.app);
        events.onMessage(message);
      },
      onExit: events.onExit,
    });
  };

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const spare of this.spares.splice(0)) spare.discard();
  }

  private replaceSoon(app: string): void {
    clearTimeout(this.timer);
    if (!this.closed) this.timer = setTimeout(() => this.replace(app), PAUSE_MS);
  }

  private replace(app: string): void {
    for (; this.owed > 0; this.owed--) {
      // Whatever has ended it will show when a worker is started in its place.
      const onEnd = (): void => void (this.spares = this.spares.filter((each) => each !== spare));
      const spare = { ...this.spawn({ app, watchList: this.watchList }, onEnd), app };
      this.spares.push(spare);
    }
  }
}
