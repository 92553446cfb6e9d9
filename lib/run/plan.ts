// The copies of a program that the options of `run` ask for.
import type { Pin } from '../bridge/engine.js';
import { pinsOf } from '../runtime/placement/pins.js';
import { invalidOption } from '../rules.js';
import type { RunOptions } from './options.js';

/** Copies are numbered from 0: first those that traffic is spread over, then the extra ones. */
export interface CopyPlan {
  spread: number;
  /** Those that take offloaded requests. Under `auto`, the last is for routes on trial. */
  extra: number;
  /** Whether a loop picks the copy for each request. That is managed mode, for every server. */
  byRequest: boolean;
  /** The names of the options that need it for one server. */
  inFront: string[];
  pins: Pin[];
}

const IN_FRONT = ['tls', 'http2', 'compress', 'accessLog', 'proxyProtocol', 'static', 'cache'] as const;
const LIMITS = ['headerBytes', 'bodyBytes', 'connections'] as const;
const TIMEOUTS = ['headMs', 'bodyMs', 'idleMs', 'writeMs', 'handshakeMs'] as const;

function inFrontOf(options: RunOptions): string[] {
  const names = [
    ...IN_FRONT.filter((name) => options[name]),
    ...LIMITS.filter((name) => options.limits?.[name] !== undefined).map((name) => `limits.${name}`),
    ...TIMEOUTS.filter((name) => options.timeouts?.[name] !== undefined).map((name) => `timeouts.${name}`),
  ];
  if (options.port === undefined || names.length > 0 || options.socket) return names;
  throw invalidOption(
    'The program chooses its address, so set the port there, or by a variable that it reads. Under run, the option ' +
      'port only names the server that options such as tls and static are for',
  );
}

export const isManaged = ({ byRequest, inFront }: CopyPlan): boolean => byRequest || inFront.length > 0;

export function planOf(options: RunOptions, cpus: () => number): CopyPlan {
  const { model, workers, offload = [], sticky } = options;
  if (model === 'auto' && sticky !== undefined) {
    throw invalidOption(
      'The model auto moves routes between copies, so the option sticky needs another. Leave out --model',
    );
  }
  if (model === 'sped' && (sticky !== undefined || ((workers ?? 1) > 1 && offload.length === 0))) {
    throw invalidOption(
      `The model sped has one copy, so the option ${sticky ? 'sticky' : 'workers'} needs another. Leave out --model`,
    );
  }
  const spreads = sticky !== undefined || (model !== undefined && model !== 'sped') || offload.length === 0;
  const spread = spreads ? (workers ?? (sticky !== undefined || (model ?? 'sped') !== 'sped' ? cpus() : 1)) : 1;
  const offloading = offload.length === 0 ? 0 : Math.max(1, ((spreads ? undefined : workers) ?? cpus()) - 1);
  // As under serve: a pool, and one more copy for routes on trial.
  const extra = model === 'auto' ? (workers ?? Math.max(2, cpus())) + 1 : offloading;
  const byRequest = model === 'amped' || model === 'seda' || (sticky !== undefined && spread > 1);
  return { spread, extra, byRequest, inFront: inFrontOf(options), pins: pinsOf({ offload: [...new Set(offload)] }) };
}
