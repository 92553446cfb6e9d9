// The points of rate-limiter-flexible's RateLimiterMemory.
import { createRequire } from 'node:module';
import { say } from './notes.js';
import { portable } from './portable.js';
import { stage } from './stage.js';
import { type Class, onNew, shareStores } from './stores.js';

const LIBRARY = 'rate-limiter-flexible';

interface Limiter {
  keyPrefix: string;
  points: number;
  duration: number;
}
/** A refusal is a result too, with which the promise is rejected. */
interface Outcome {
  isRefusal: boolean;
  value: unknown;
}

export function shareLimits(RateLimiterMemory: Class, path: string): unknown {
  const Result = createRequire(path)('./RateLimiterRes') as Class;
  const { prototype } = RateLimiterMemory;
  const share = shareStores<Limiter>(prototype, {
    library: LIBRARY,
    methods: ['consume', 'penalty', 'reward', 'block', 'set', 'get', 'delete'],
    pack: (_limiter, _method, [key, ...rest]) => [Object(key) === key ? String(key) : key, ...(portable(rest) as [])],
    serve: (_limiter, _method, args, run) =>
      run(args).then(
        (value): Outcome => ({ isRefusal: false, value: portable(value) }),
        (value) => (value instanceof Result ? { isRefusal: true, value: portable(value) } : Promise.reject(value)),
      ),
    unpack(_limiter, _method, sent) {
      const { isRefusal, value } = sent as Outcome;
      const result = Object(value) === value ? Object.assign(new Result(), value) : value;
      return isRefusal ? Promise.reject(result) : result;
    },
  });
  for (const method of ['dump', 'restore'].filter((name) => name in prototype)) {
    const original = prototype[method];
    prototype[method] = function (...args): unknown {
      if (stage.hasClients) say(`${method}() of ${LIBRARY} cannot wait for the first copy, so it works only there`);
      return original.apply(this, args);
    };
  }
  return onNew(RateLimiterMemory, (limiter: Limiter) =>
    share(limiter, limiter.keyPrefix, limiter.points, limiter.duration),
  );
}
