import type { StartRunner } from './runner.js';
import { spawnThread, type Thread, threadRunner } from './thread-runner.js';

/** Before spares are replaced, so that they do not take the CPU from the reload that has used them. */
const PAUSE_MS = 100;

/**
 * Threads that have loaded all but the app, for the next reload under `watch`. Node and the TypeScript compiler take
 * several times as long to start as a small app does.
 */
export class SpareThreads {
  private spares: (Thread & { app: string })[] = [];
  /** One for each thread that has been asked for. */
  private owed = 0;
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(private readonly watchList: string) {}

  readonly start: StartRunner = (spec, events) => {
    let spare = this.spares.shift();
    // It has the tsconfig of another release.
    if (spare && spare.app !== spec.app) spare = void spare.worker.terminate();
    spare?.worker.ref();
    spare?.line.postMessage(spec);
    this.owed++;
    return threadRunner(spare ?? spawnThread({ spec }), spec, {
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
    for (const { worker } of this.spares.splice(0)) void worker.terminate();
  }

  private replaceSoon(app: string): void {
    clearTimeout(this.timer);
    if (!this.closed) this.timer = setTimeout(() => this.replace(app), PAUSE_MS);
  }

  private replace(app: string): void {
    for (; this.owed > 0; this.owed--) {
      const spare = { ...spawnThread({ ahead: { app, watchList: this.watchList } }), app };
      // Whatever has ended it will show when a thread is started in its place.
      spare.worker.on('error', () => {}).on('exit', () => (this.spares = this.spares.filter((each) => each !== spare)));
      spare.worker.unref();
      this.spares.push(spare);
    }
  }
}
