// The counts of @nestjs/throttler in its own storage. A key there names the route and the throttler.
import { type Class, onNew, shareStores } from './stores.js';

export function shareLimits(exports: { ThrottlerStorageService: Class }): unknown {
  const Storage = exports.ThrottlerStorageService;
  const share = shareStores(Storage.prototype, { library: '@nestjs/throttler', methods: ['increment'] });
  exports.ThrottlerStorageService = onNew(Storage, (storage: object) => share(storage));
  return exports;
}
