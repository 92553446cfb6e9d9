// The first copy notes what its start does to each path, and how that ends.
import { facts, note, type PathStep } from './facts.js';
import { CHANGES, interceptFiles, modeOf } from './file-calls.js';

const LOCK_NAME = /(^|[/._-])(pid|lock|lck)(file)?$/i;
/** A job that writes a file again and again has nothing more to tell. */
const MOST_STEPS = 32;

/** Returns a function that notes the end of the step. */
export function noteStep(path: string, action: string, isLock = false): (error: unknown) => void {
  const step: PathStep = { action };
  const fact = facts.paths.get(path) ?? { steps: [], isLock: LOCK_NAME.test(path) };
  if (fact.steps.length >= MOST_STEPS) return () => {};
  fact.steps.push(step);
  fact.isLock ||= isLock;
  // At once, since a copy may come to this call before it has heard how it ended.
  note('paths', path, fact);
  return (error) => {
    if (!(error instanceof Object)) return;
    const plain = Object.entries(error).filter(([, value]) => Object(value) !== value);
    step.failure = { ...Object.fromEntries(plain), message: (error as Error).message };
    note('paths', path, fact);
  };
}

export function recordPaths(isRecording: () => boolean): void {
  interceptFiles(CHANGES, isRecording, (call) => {
    const { action, args, path, source } = call;
    if (action === 'open' && !modeOf(call).writes) return call.proceed();
    const isPid = action === 'writeFile' && typeof args[1] === 'string' && args[1].trim() === String(process.pid);
    const ends = [noteStep(path, action, isPid), ...(source ? [noteStep(source, action)] : [])];
    return call.proceed((error) => ends.forEach((end) => end(error)));
  });
}
