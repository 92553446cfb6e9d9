// What to do about a stall.
import type { InitContext } from '../types/app.js';
import type { Frame } from './frames.js';

/** By Node's module and the name of a function that ends in Sync, less that ending. */
const REPLACEMENTS: [module: RegExp, advice: (name: string) => string][] = [
  [
    /^node:child_process$/,
    () => 'Use run() from pentaloop/io. To send a signal, call process.kill(), which does not block.',
  ],
  [/^node:fs$/, forFiles],
  [/^node:internal\/crypto\//, (name) => `Use crypto.${name}(), which works on another thread.`],
  [/^node:zlib$/, () => 'Use the same zlib function without Sync, which works on another thread.'],
];

function forFiles(name: string): string {
  if (/^(write|writev|appendFile)$/.test(name))
    return 'Use node:fs/promises, or for a log, createLogger() from pentaloop/io.';
  if (name === 'readFile') return 'Use readFile() from node:fs/promises, or reply with { file }.';
  return 'Use node:fs/promises.';
}

function forCulprit(frames: Frame[]): string | undefined {
  // From the call that the app made, inwards: execSync calls spawnSync.
  const firstOutside = frames.findIndex(({ file }) => file !== '' && !file.startsWith('node:'));
  for (const { name, file } of frames.slice(0, firstOutside < 0 ? undefined : firstOutside).reverse()) {
    if (file.startsWith('node:internal/modules/'))
      return 'A module was being loaded. Import it at the top, or in init.';
    if (file.startsWith('node:internal/console/')) return 'The console blocks. Use createLogger() from pentaloop/io.';
    const advice = /Sync$|^syncBufferWrapper$/.test(name) && REPLACEMENTS.find(([module]) => module.test(file))?.[1];
    if (advice) return `${file === 'node:zlib' ? 'zlib' : name} blocks. ${advice(name.replace(/Sync$/, ''))}`;
  }
  return undefined;
}

/** For a program under `run`. An `extra` copy is one that takes offloaded requests. */
export function adviceForCopy(frames: Frame[], route: string | undefined, copy: 'ordinary' | 'extra'): string {
  if (copy === 'extra') return 'Other offloaded requests go to another copy meanwhile.';
  const cure =
    route === undefined
      ? 'If a request causes this, move it to another copy with --offload'
      : `So that no other request waits for it: --offload '${route}'`;
  const known = forCulprit(frames);
  return known ? `${known}\n  ${cure}` : cure;
}

/** `waited` says that the thread used little CPU time meanwhile. */
export function adviceFor(
  frames: Frame[],
  waited: boolean,
  { model, stage }: Pick<InitContext, 'model' | 'stage'>,
): string {
  const known = forCulprit(frames);
  if (known) return known;
  if (waited) {
    return 'The thread waited in a synchronous call. Use an asynchronous one: see node:fs/promises and pentaloop/io.';
  }
  if (stage !== undefined)
    return "Only this stage's work waited. If that is what the stage is for, raise timeouts.stallMs.";
  if (model === 'auto')
    return 'A heavy route moves to the pool, where only others like it wait. If this CPU work is expected, raise timeouts.stallMs.';
  if (model === 'seda') return 'For CPU work, forward() to a stage, which has workers of its own.';
  if (model === 'amped') {
    return 'Other workers take the requests meanwhile. If this CPU work is expected, raise timeouts.stallMs.';
  }
  return 'For CPU work, try the model amped, in which other requests go round a busy worker.';
}
