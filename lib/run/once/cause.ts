// Why the code that runs now is running: for the program's start, for a handler of the process, or else for a request.
// Until the first client comes, all is the start. After that an async hook follows what the start has left under way.
// A hook slows every promise, so unlike that of AsyncLocalStorage this one is turned off as soon as it can be.
import { AsyncResource, createHook, executionAsyncId, executionAsyncResource } from 'node:async_hooks';
import type { Server } from 'node:net';
import { clearInterval, setInterval } from '../../timers.js';

export interface Cause {
  kind: 'start' | 'handler';
  /** The call sites of the timers whose callbacks have led here. */
  timers: ReadonlySet<string>;
}

/** How long after it has begun to listen a program may still be starting. */
export const LONGEST_START_MS = 30_000;
const CHECK_MS = 500;
/** These call back once. A socket that the start has opened goes on to call back for requests, so it has no cause. */
const ONE_SHOT = [
  'PROMISE',
  'Timeout',
  'Immediate',
  'TickObject',
  'Microtask',
  'PROCESSWRAP',
  'FSREQ',
  'GETADDRINFO',
  'TCPCONNECT',
];
const START: Cause = { kind: 'start', timers: new Set() };

const causes = new WeakMap<object, Cause>();
/** The ids of the `await`s and `then()`s that have a cause, and still wait. */
const pending = new Set<number>();
let lastPromise = 0;
let onResolved: ((id: number) => void) | undefined;
let hasClients = false;
let checking: NodeJS.Timeout | undefined;

export const currentCause = (): Cause | undefined =>
  causes.get(executionAsyncResource()) ?? (hasClients ? undefined : START);

export const isStart = (): boolean => currentCause()?.kind === 'start';

/** A stall's sample may get here, so it is no regular expression: see monitoring/regexps.ts. */
const isOneShot = (type: string): boolean => type.endsWith('REQUEST') || ONE_SHOT.some((name) => type.startsWith(name));

const hook = createHook({
  init(id, type, trigger, resource: { _repeat?: unknown }) {
    const cause = currentCause();
    if (!cause || !isOneShot(type) || resource._repeat) return;
    causes.set(resource, cause);
    if (type !== 'PROMISE') return;
    lastPromise = id;
    // Its trigger is the promise that it waits for.
    if (trigger !== executionAsyncId()) pending.add(id);
  },
  promiseResolve(id) {
    pending.delete(id);
    onResolved?.(id);
  },
});

function stopWhenSettled(): void {
  let leftMs = LONGEST_START_MS;
  clearInterval(checking);
  checking = setInterval(() => {
    if ((leftMs -= CHECK_MS) > 0 && (pending.size > 0 || !hasClients)) return;
    clearInterval(checking);
    hook.disable();
    pending.clear();
  }, CHECK_MS).unref();
}

export function followStart(): void {
  hook.enable();
}

/** For each server that listens. */
export function expectClients(server: Server): void {
  if (!hasClients) server.prependOnceListener('connection', () => (hasClients = true));
  if (!checking) stopWhenSettled();
}

function runFor<Result>(cause: Cause, run: () => Result): Result {
  const scope = new AsyncResource('PENTALOOP_CAUSE');
  causes.set(scope, cause);
  return scope.runInAsyncScope(run);
}

export function runAsHandler<Result>(run: () => Result): Result {
  hook.enable();
  stopWhenSettled();
  return runFor({ kind: 'handler', timers: START.timers }, run);
}

/** Runs the callback of a timer of the start. Returns whether that resolved a promise which was waiting for it. */
export function runAsTimer(timers: Cause['timers'], run: () => void): boolean {
  const newest = lastPromise;
  let wasAwaited = false;
  onResolved = (id) => (wasAwaited ||= id <= newest);
  try {
    runFor({ kind: 'start', timers }, run);
  } finally {
    onResolved = undefined;
  }
  return wasAwaited;
}
