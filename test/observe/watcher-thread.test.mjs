import t from 'tap';
import { Counters } from '../../dist/bridge/counters.js';
import { WatcherThread } from '../../dist/monitoring/watcher-thread.js';

t.test('nobody waits for a watcher that has ended', async (t) => {
  const watcher = new WatcherThread({ counters: Counters.create() });
  await t.resolves(Promise.all([watcher.flush(), watcher.close()]), 'asked before its end');
  await t.resolves(watcher.closeAdmin(), 'asked afterwards');
  await t.rejects(watcher.openAdmin({ port: 0 }), /has ended/);
});
