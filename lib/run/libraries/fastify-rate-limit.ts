// The counts of @fastify/rate-limit in its own store. A route with a limit of its own has a child of that store.
import type { Name } from './names.js';
import { type Class, onNew, shareStores } from './stores.js';

interface ChildOptions {
  routeInfo?: { method?: unknown; url?: string; constraints?: unknown };
  max?: unknown;
  timeWindow?: unknown;
}

export function shareLimits(LocalStore: Class): unknown {
  const { prototype } = LocalStore;
  const { child } = prototype;
  const names = new WeakMap<object, Name | undefined>();
  const share = shareStores(prototype, {
    library: '@fastify/rate-limit',
    methods: ['incr', 'read', 'decr'],
    callbackAt: () => 1,
  });
  prototype.child = function (options): unknown {
    const store = child.call(this, options) as object;
    const { routeInfo: route, max, timeWindow } = options as ChildOptions;
    const parent = names.get(this);
    if (parent) share(store, parent.id, route?.method, route?.url, route?.constraints, max, timeWindow);
    return store;
  };
  return onNew(LocalStore, (store: object) => names.set(store, share(store)));
}
