// SIGTERM and SIGINT in a worker process. A terminal or a service manager signals all of a server's processes at once,
// and an app's listener usually closes its database and exits. So it hears the signal when its requests have finished.
import { createHook } from 'node:async_hooks';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { processes } from '../../bridge/processes.js';

type Signal = 'SIGTERM' | 'SIGINT';
type Timer = NodeJS.Timeout & { _destroyed: boolean };

/** If the supervisor has said nothing by then, the signal was for this process alone. */
const ALONE_MS = 250;
/** Timers from before the signal keep the process this long, in case one of them acts on what the listener has set. */
const OLD_TIMERS_MS = 1000;
const CHECK_MS = 10;

const ignore = (): void => {};

/** Resolves once nothing is left of what the app has begun from here on, nor any socket or child process. */
async function finished(begin: () => void): Promise<void> {
  let timers: Timer[] = [];
  const init = (_id: number, type: string, _trigger: number, resource: object): void =>
    void (type === 'Timeout' && timers.push(resource as Timer));
  createHook({ init }).enable();
  // Node lists them as active, and they are written to natively.
  for (const stream of [process.stdout, process.stderr]) stream.unref?.();
  begin();
  for (let quietMs = 0; quietMs < OLD_TIMERS_MS;) {
    await sleep(CHECK_MS);
    timers = timers.filter((timer) => !timer._destroyed && timer.hasRef());
    const active = process.getActiveResourcesInfo();
    const isBusy = timers.length > 0 || processes.pendingRequests() > 0 || active.some((name) => name !== 'Timeout');
    if (!isBusy && active.length === 0) return;
    quietMs = isBusy ? 0 : quietMs + CHECK_MS;
  }
}

export class AppSignals {
  private held: Signal | undefined;
  private stopping = false;

  /** `askToLeave` is called at a SIGTERM for this process alone. */
  constructor(private readonly askToLeave: () => void) {
    const { emit } = process;
    // Node hands a signal to whatever `process.emit` was when the first listener for it came.
    process.emit = ((event: string, ...args: unknown[]): boolean =>
      event.startsWith('SIG') ? this.hold(event as Signal) : Reflect.apply(emit, process, [event, ...args])) as never;
    for (const signal of ['SIGTERM', 'SIGINT']) {
      const preloaded = process.rawListeners(signal as Signal) as (() => void)[];
      process.removeAllListeners(signal);
      for (const listener of [ignore, ...preloaded]) process.on(signal, listener);
    }
    process.emit = emit;
    process.on('SIGHUP', ignore);
  }

  /** The supervisor has told the worker to leave. */
  onStop(): void {
    this.stopping = true;
  }

  /** Calls the app's listeners, and resolves when they are done, unless they end the process. */
  async deliver(): Promise<void> {
    // A signal that came with the supervisor's message is read after it.
    await nextTurn();
    const signal = this.held ?? 'SIGTERM';
    if (process.listeners(signal).every((listener) => listener === ignore)) return;
    // Libraries such as signal-exit act only if no other listener is there.
    process.off(signal, ignore);
    await finished(() => process.emit(signal, signal));
  }

  private hold(signal: Signal): boolean {
    if (this.held) return true;
    this.held = signal;
    setTimeout(() => {
      if (this.stopping) return;
      if (signal === 'SIGTERM') return this.askToLeave();
      this.held = undefined;
      process.emit(signal, signal);
    }, ALONE_MS).unref();
    return true;
  }
}
