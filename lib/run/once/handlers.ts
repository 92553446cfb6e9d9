// The handlers that a program has on `process`, in a copy beyond the first. It is the first copy that shuts down.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { isOfProgram } from '../../monitoring/frames.js';
import { type Callable, callers, intercept } from './calls.js';
import { isStart, runAsHandler } from './cause.js';

export const ENDING_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT'];
/** Programs read their settings again at these, or open their logs again, which each copy has to do. */
export const PASSED_SIGNALS = ['SIGHUP', 'SIGUSR2'];
const UNHEARD = [...ENDING_SIGNALS, 'beforeExit'];
const GUARDED = [...PASSED_SIGNALS, 'exit', 'uncaughtException', 'unhandledRejection'];

const events: NodeJS.EventEmitter = process;

/** A handler that is also there for SIGTERM shuts down. One that a loop has made for each signal has the same text. */
function shutsDown(listener: unknown): boolean {
  return ENDING_SIGNALS.some((signal) => events.listeners(signal).map(String).includes(String(listener)));
}

export function guardHandlers(): void {
  const atExit = new WeakSet<object>();
  events.on('newListener', (event: string, listener: Callable) => {
    const caller = event === 'exit' && callers().find(({ file }) => !file.startsWith('node:'));
    if (caller && isOfProgram(caller)) atExit.add(listener);
  });
  intercept(process, 'emit', (call, args) => {
    const event = args[0] as string;
    if (UNHEARD.includes(event)) return true;
    if (!GUARDED.includes(event)) return call(...args);
    const listeners = events.listeners(event) as Callable[];
    if (PASSED_SIGNALS.includes(event) && listeners.some(shutsDown)) return true;
    // Those of libraries stay, since a logger writes its last lines there.
    if (event === 'exit') for (const listener of listeners) if (atExit.has(listener)) events.off(event, listener);
    return runAsHandler(() => call(...args));
  });
  // The handler that would end them does not run.
  const children = new Set<ChildProcess>();
  subscribe('child_process', (message) => {
    const child = (message as { process: ChildProcess }).process;
    if (isStart()) process.nextTick(() => children.add(child.once('exit', () => children.delete(child))));
  });
  events.on('exit', () => children.forEach((child) => child.kill()));
}

/** The parent has heard the first copy's start. What a request sends goes to it by `forward`. */
export function provideSend(forward: (json: string) => void): void {
  process.connected = true;
  process.disconnect = () => void (process.connected = false);
  process.send = (message: unknown, ...rest: unknown[]): boolean => {
    if (!isStart() && message !== 'ready') forward(JSON.stringify(message));
    const callback = rest.at(-1);
    if (typeof callback === 'function') process.nextTick(callback, null);
    return true;
  };
}
