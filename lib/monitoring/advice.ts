// What to do about a stall.
import { join } from 'node:path';
import type { InitContext } from '../types/app.js';
import type { Finding, Frame } from './frames.js';
import { partsOf, plainPattern } from './patterns.js';

/** Those of a program under `run` that share its traffic. */
export interface Copies {
  spread: number;
  sticky: boolean;
}

/** What is in force for a worker. */
export interface Setting {
  context: Pick<InitContext, 'model' | 'stage'>;
  copies?: Copies;
  /** It takes only the requests that were moved to it. */
  moved?: boolean;
}

const TO_THREAD = 'move the slow function to a worker thread, with piscina';
const MOST_NAMED = 5;
const SAMPLER = join(__dirname, 'sampling/sampler.js');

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

export function aboutVariables(variables: string[]): string {
  const names = variables.slice(0, MOST_NAMED).map((name) => `\`${name}\``);
  const [has, it] = names.length === 1 ? ['has', 'it'] : ['have', 'them'];
  return (
    `The handler uses ${names.join(', ')}, which ${has} changed since the start, and each copy of the program has its ` +
    `own. To keep ${it}, leave the route in one copy and ${TO_THREAD}.`
  );
}

const SHARED = 'Quick requests use this route too, and offloading moves them with the slow ones.';

function forCopy({ route, shared }: Finding, { context: { model }, moved }: Setting, copies: Copies): string {
  const spreads = copies.spread > 1 && (model === 'amped' || model === 'seda');
  if (shared && (moved || model === 'auto' || spreads || copies.sticky)) return `${SHARED} Instead, ${TO_THREAD}.`;
  if (shared) {
    const flags = `--model amped${copies.spread > 1 ? '' : ' --workers 4'}`;
    return `${SHARED} Either ${TO_THREAD}, or give each request to a free copy: ${flags}`;
  }
  if (route === undefined) return `No request is known to have caused this. To free the thread, ${TO_THREAD}.`;
  if (moved) return 'Only offloaded requests waited for it. If that is expected, raise timeouts.stallMs.';
  if (model === 'auto') return 'A route that keeps holding its thread moves to the pool by itself.';
  const [method, path] = partsOf(route);
  return `So that no other request waits for it: --offload '${`${method} ${plainPattern(path)}`.trim()}'`;
}

function forWorker({ route, shared }: Finding, { context: { model, stage }, moved }: Setting): string {
  if (stage !== undefined)
    return "Only this stage's work waited. If that is what the stage is for, raise timeouts.stallMs.";
  if (shared && (moved || model === 'auto')) return `${SHARED} Instead, ${TO_THREAD}.`;
  if (moved) return 'Only requests of the pool waited for it. If that is expected, raise timeouts.stallMs.';
  if (model === 'auto' && route !== undefined)
    return 'A heavy route moves to the pool, where only others like it wait. If this CPU work is expected, raise timeouts.stallMs.';
  if (model === 'auto') return `No request is known to have caused this. To free the thread, ${TO_THREAD}.`;
  if (model === 'seda') return 'For CPU work, forward() to a stage, which has workers of its own.';
  if (model === 'amped') return `Other workers, if any are free, take the requests meanwhile. Or ${TO_THREAD}.`;
  return 'For CPU work, try the model amped, in which other requests go round a busy worker.';
}

/** `waited` says that the thread used little CPU time meanwhile. */
export function adviceFor(frames: Frame[], waited: boolean, finding: Finding, setting: Setting): string {
  if (frames.some(({ name, file }) => name === 'takeStep' && file === SAMPLER))
    return 'That was pentaloop profile, as it began or ended. The program needs no change.';
  const known = forCulprit(frames);
  const keeping = finding.variables.length > 0 ? aboutVariables(finding.variables) : undefined;
  if (setting.copies) return [known ?? [], keeping ?? forCopy(finding, setting, setting.copies)].flat().join('\n  ');
  if (known) return known;
  if (waited) {
    return 'The thread waited in a synchronous call. Use an asynchronous one: see node:fs/promises and pentaloop/io.';
  }
  return keeping ?? forWorker(finding, setting);
}
