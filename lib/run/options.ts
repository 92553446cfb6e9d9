// The options of `pentaloop run`.
import type { Pin } from '../bridge/engine.js';
import { MODELS } from '../models/index.js';
import { checkSticky } from '../models/sticky.js';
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
  limits?: { queue?: number };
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
  /** Under `auto`, the one that takes routes on trial. */
  trialCopy?: number;
  pins: Pin[];
  /** How many offloaded requests of one copy may wait. */
  queueLimit: number;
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
  limits: group<RunOptions['limits'] & object>({ queue: integer(1, 1_000_000) }),
  timeouts: group<RunOptions['timeouts'] & object>({
    stallMs: rule('0, or a whole number from 10 on', (ms) => ms === 0 || isIntegerIn(ms, 10, 2 ** 31 - 1)),
    graceMs: duration,
  }),
});
