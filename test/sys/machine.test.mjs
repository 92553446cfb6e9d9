import { once } from 'node:events';
import * as sys from 'pentaloop/sys';
import t from 'tap';
import { inWorker } from './support.mjs';

t.test('the build under test is the one asked for', { skip: process.platform !== 'linux' }, async (t) => {
  const variant = /build-([\w-]+)$/.exec(process.env.PENTALOOP_PREBUILD ?? '')?.[1] ?? '';
  const linuxCalls = !variant.includes('portable');
  t.same(sys.features, {
    poller: variant.includes('kqueue') ? 'kqueue' : 'epoll',
    reusePort: linuxCalls,
    pin: linuxCalls,
  });
});

t.test('pin keeps one thread on one CPU, where the system can', async (t) => {
  const before = sys.cpus();
  if (!sys.features.pin) return t.throws(() => sys.pin(before[0]), { code: 'ENOTSUP' });
  const pinned = (sys, cpu, port) => {
    sys.pin(cpu);
    port.postMessage(sys.cpus());
  };
  t.same(await once(inWorker(t, pinned, before.at(-1)), 'message'), [[before.at(-1)]]);
  t.same(sys.cpus(), before);
  t.throws(() => sys.pin(100_000), { code: 'EINVAL' });
});

t.test("the clock's readings compare across threads", async (t) => {
  const before = sys.now();
  const [theirs] = await once(
    inWorker(t, (sys, _, port) => port.postMessage(sys.now())),
    'message',
  );
  t.ok(before < theirs && theirs < sys.now());
});
