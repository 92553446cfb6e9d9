// The counts of express-rate-limit in its own store, and so those of express-slow-down.
import { peers } from './peers.js';
import { type Class, shareStores } from './stores.js';

export function shareLimits(exports: { MemoryStore: Class }): unknown {
  const { prototype } = exports.MemoryStore;
  const { init, shutdown, resetAll } = prototype;
  const methods = ['get', 'increment', 'decrement', 'resetKey', 'resetAll'];
  const share = shareStores(prototype, { library: 'express-rate-limit', methods });
  // Each limiter calls this as it is made.
  prototype.init = function (options): unknown {
    const result = init.call(this, options);
    share(this, (options as { windowMs: number }).windowMs);
    return result;
  };
  if (peers.isFirst || !shutdown) return exports;
  // A copy that ends must not take the counts of all with it.
  prototype.shutdown = function (): unknown {
    return shutdown.call(Object.assign(this, { resetAll }));
  };
  return exports;
}
