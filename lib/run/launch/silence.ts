import { report } from '../../report.js';
import { clearTimeout, setTimeout } from '../../timers.js';

const PATIENCE_MS = 10_000;

/** Says so if the options have found nothing to apply to. Returns the function to call once they have. */
export function expectServer(where: string): () => void {
  const say = (when: string): void => {
    cancel();
    report('no node:http or node:https server has listened in %s%s, so pentaloop has taken over nothing', where, when);
  };
  // A program that fails has told why.
  const atExit = (code: number): void => void (code === 0 && say(''));
  const timer = setTimeout(() => say(' so far'), PATIENCE_MS).unref();
  const cancel = (): void => {
    clearTimeout(timer);
    process.off('exit', atExit);
  };
  process.on('exit', atExit);
  return cancel;
}
