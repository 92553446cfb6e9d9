// The options of `pentaloop run`, and the copies of the program that they ask for.
import type { Pin } from '../bridge/engine.js';
import type { SteeringPlan } from '../bridge/run.js';
import { MODELS } from '../models/index.js';
import { checkSticky, stickyKeyOf } from '../models/sticky.js';
import { duration, flag, group, integer, invalidOption, oneOf, rule, text } from '../rules.js';
import type { AdminOptions, Model } from '../types/options.js';
import { isIntegerIn } from '../values.js';

export interface RunOptions {
  model?: Model;
  workers?: number;
  offload?: string[];
  sticky?: string;
  admin?: AdminOptions;
  cpuProf?: boolean | string;
  watch?: boolean;
  timeouts?: { stallMs?: number; graceMs?: number };
}

/** What every copy is told. */
export interface Program {
  /** An absolute path. */
  script: string;
  args: string[];
  stallMs: number;
  graceMs: number;
  profileDir: string | undefined;
  /** Under `watch`, the file in which each copy lists what it loads. */
  watchList: string | undefined;
  model: Model;
  /** The copies from this one on take the offloaded requests. */
  firstExtra: number;
  pins: Pin[];
}

const ROUTE = /^(?:([A-Z-]+) +)?(\/[!-)+->@-~]*\*?)$/;

const route = rule('like "GET /path/:name/*" or "/path", with the path in URL encoding', (value) => {
  const found = typeof value === 'string' ? ROUTE.exec(value) : null;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the program may never load it
  return found !== null && (!found[1] || (require('node:http') as { METHODS: string[] }).METHODS.includes(found[1]));
});

export const checkRunOptions = group<RunOptions>({
  model: oneOf(MODELS),
  workers: integer(1, 1024),
  offload: (value, name) => {
    rule('a list', Array.isArray)(value, name);
    for (const each of value as unknown[]) route(each, name);
  },
  sticky: checkSticky,
  admin: (value, name) => {
    group<AdminOptions>({ port: integer(0, 65_535), host: text })(value, name);
    if ((value as Partial<AdminOptions>).port === undefined) throw invalidOption(`The option ${name}.port is missing`);
  },
  cpuProf: (value, name) => (typeof value === 'string' ? text : flag)(value, name),
  watch: flag,
  timeouts: group<RunOptions['timeouts'] & object>({
    stallMs: rule('0, or a whole number from 10 on', (ms) => ms === 0 || isIntegerIn(ms, 10, 2 ** 31 - 1)),
    graceMs: duration,
  }),
});

/** Undefined for one copy. */
export function planOf(options: RunOptions, cpus: () => number): SteeringPlan | undefined {
  const { model, workers, offload = [], sticky } = options;
  if (model === 'auto' && sticky !== undefined) {
    throw invalidOption('The model auto moves routes between copies, so the option sticky needs another');
  }
  if (model === 'sped' && (sticky !== undefined || ((workers ?? 1) > 1 && offload.length === 0))) {
    throw invalidOption(`The model sped has one copy, so the option ${sticky ? 'sticky' : 'workers'} needs another`);
  }
  const spreads = sticky !== undefined || (model !== undefined && model !== 'sped') || offload.length === 0;
  const spread = spreads ? (workers ?? (sticky !== undefined || (model ?? 'sped') !== 'sped' ? cpus() : 1)) : 1;
  const extra = offload.length === 0 ? 0 : Math.max(1, ((spreads ? undefined : workers) ?? cpus()) - 1);
  // As under serve: a pool, and one more copy for routes on trial.
  const pooled = model === 'auto' ? (workers ?? Math.max(2, cpus())) + 1 : extra;
  if (spread + pooled === 1) return undefined;
  return {
    spread,
    extra: pooled,
    byRequest: model === 'amped' || model === 'seda',
    offload: offload.map((key) => {
      const [, method = '', path] = ROUTE.exec(key) as string[];
      return { method, path };
    }),
    sticky: sticky === undefined ? undefined : stickyKeyOf(sticky),
  };
}
