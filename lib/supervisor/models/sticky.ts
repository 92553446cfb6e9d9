// The option `sticky`, and the models that can keep its promise.
import type { StickyKey } from '../../bridge/engine.js';
import { invalidOption, rule } from '../../rules.js';
import type { Model, ServeOptions } from '../../types/options.js';
import type { Plan } from './plan.js';

const STICKY = /^(?:ip|(header|cookie|query):([\w!#$%'*+.^`|~-]+))$/;
/** As in native/codec/sticky_key.h. */
const KINDS = ['none', 'header', 'cookie', 'query', 'ip'];

export const checkSticky = rule(
  'header:NAME, cookie:NAME, query:NAME or ip',
  (value) => typeof value === 'string' && STICKY.test(value),
);

export function stickyKeyOf(sticky: string): StickyKey {
  const [, kind = sticky, name = ''] = STICKY.exec(sticky) as (string | undefined)[];
  return { kind: KINDS.indexOf(kind), name: kind === 'header' ? name.toLowerCase() : name };
}

const placesRoutes = ({ offload = [], inline = [] }: ServeOptions): boolean => offload.length + inline.length > 0;

/** For a server that names no model. Undefined if the usual one will do. */
export function stickyModel(options: ServeOptions): Model | undefined {
  if (options.sticky === undefined || options.workers === 1) return undefined;
  if (!placesRoutes(options)) return 'amped';
  // As under `run`, all that is not offloaded then stays with one worker.
  return options.workers === undefined ? 'sped' : undefined;
}

/** Only a loop that all workers share sees every request. With one worker there is nothing to choose. */
export function stickyKeyOfLoop(options: ServeOptions, model: Model, plan: Plan): StickyKey | undefined {
  const { sticky, workers } = options;
  if (sticky === undefined) return undefined;
  // Not the plan's count, by which the same options would work only on a machine with one CPU.
  if (model === 'sped' || (workers === 1 && model !== 'auto')) return undefined;
  if (plan.io === 'thread') return stickyKeyOf(sticky);
  if (placesRoutes(options) && model !== 'auto') {
    throw invalidOption('With offload or inline, the option sticky needs workers: 1. `pentaloop run` can have more');
  }
  throw invalidOption(
    `The model ${model} cannot keep a client with one of several workers. The option sticky needs amped or seda`,
  );
}
