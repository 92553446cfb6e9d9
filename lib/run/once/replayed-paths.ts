// Outside a request, any other copy leaves the first copy's paths alone, and is told how each call ended there.
import fs from 'node:fs';
import { dirname } from 'node:path';
import { intercept } from './calls.js';
import { currentCause, isStart } from './cause.js';
import { facts } from './facts.js';
import { CHANGES, type FileCall, inside, interceptFiles, modeOf, pathOf, REMOVALS } from './file-calls.js';
import { guardWrites, openAsItIs } from './shared-files.js';

/** What this copy has made for itself, such as a folder with its pid in the name. */
const made = new Set<string>();
/** The actions that it has been spared, by path. */
const spared = new Map<string, string[]>();
/** Those that it was kept from removing, and of which the first copy knows nothing. */
const kept = new Set<string>();

const exists = (path: string): boolean => inside(() => fs.existsSync(path));
const remove = (path: string): void => inside(() => fs.rmSync(path, { force: true, recursive: true }));

function isWithin(path: string, test: (path: string) => boolean): boolean {
  return test(path) || (dirname(path) !== path && isWithin(dirname(path), test));
}

const isOwn = (path: string): boolean => isWithin(path, (one) => made.has(one));

/** The first copy has made it and removed it again. A start that does so reads it in between, so it has to be there. */
function isScratch(path: string): boolean {
  const { steps = [], isLock } = facts.paths.get(path) ?? {};
  const removes = steps.map(({ action }) => REMOVALS.includes(action));
  return !isLock && !spared.has(path) && removes.at(-1) === true && removes.includes(false) && !exists(path);
}

/** The error of the first copy's matching call. */
function spare(path: string, action: string): Error | undefined {
  const before = spared.get(path) ?? [];
  const steps = facts.paths.get(path)?.steps ?? [];
  const step = steps.filter((one) => one.action === action)[before.filter((one) => one === action).length];
  if (step) spared.set(path, [...before, action]);
  return step?.failure && Object.assign(new Error(), step.failure);
}

function mayChange(call: FileCall): boolean {
  const { action, path, source } = call;
  const { appends, isExclusive, writes } = modeOf(call);
  if (action === 'open' && (!writes || (appends && !isExclusive))) return true;
  if (source !== undefined && !isOwn(source)) return false;
  if (isOwn(path)) return true;
  // A handler of the process may add to a log. Whatever else it writes could be this copy's stale memory.
  if (!isStart()) return appends || action === 'mkdir';
  if (facts.paths.has(path)) return !isExclusive && isScratch(path);
  // A start that empties a folder would now find the files of requests there.
  if (REMOVALS.includes(action) && exists(path)) {
    kept.add(path);
    return false;
  }
  // One that it makes anew is its own after all, and was left by the copy that it replaces.
  if (kept.delete(path)) remove(path);
  return true;
}

function change(call: FileCall): unknown {
  const { action, path, source } = call;
  if (mayChange(call)) {
    const isNew = !exists(path) && !modeOf(call).appends && modeOf(call).writes && !REMOVALS.includes(action);
    return call.proceed((error) => isNew && !error && made.add(path));
  }
  const errors = [path, source].map((one) => (one === undefined ? undefined : spare(one, action)));
  // It was written to take the other's place.
  if (source !== undefined && isOwn(source)) remove(source);
  const error = errors[0] ?? errors[1];
  return action === 'open' && !error ? openAsItIs(call) : call.answer(error);
}

/** A program that finds its own lock says that it is running already. So it finds none, until it has taken it. */
function isHidden(path: string): boolean {
  const fact = facts.paths.get(path);
  const takes = (action: string): boolean => !REMOVALS.includes(action);
  if (!fact?.isLock || !fact.steps.some(({ action, failure }) => takes(action) && !failure)) return false;
  return !spared.get(path)?.some(takes);
}

function look(call: FileCall): unknown {
  const { action, args, path } = call;
  // An empty path gets Node's own ENOENT, in the form that the options ask for.
  if (isHidden(path)) return call.proceed(undefined, ['', ...args.slice(1)]);
  // It believes that it holds a lock which the first copy has released.
  if (action === 'stat' && !exists(path)) return call.proceed(undefined, [dirname(path), ...args.slice(1)]);
  return call.proceed();
}

export function replayPaths(isStarting: () => boolean): void {
  const applies = (): boolean => (isStart() ? isStarting() : currentCause() !== undefined);
  const isLock = (path: string): boolean => facts.paths.get(path)?.isLock === true && isStart() && isStarting();
  interceptFiles(CHANGES, applies, change);
  interceptFiles(['mkdtemp'], applies, (call) => call.proceed((_error, path) => made.add(pathOf(path) ?? '')));
  interceptFiles(['access', 'stat', 'lstat', 'readFile'], isLock, look);
  intercept(fs, 'existsSync', (call, [given]) => {
    const path = isStart() ? pathOf(given) : undefined;
    return !(path && isLock(path) && isHidden(path)) && call(given);
  });
  guardWrites(applies);
}
