import { once } from 'node:events';
import { constants } from 'node:os';
import * as sys from 'pentaloop/sys';
import t from 'tap';
import { sleep, until, within } from '../support/until.mjs';
import { connected, inWorker } from './support.mjs';

const { EBADF, EBUSY, ENOBUFS, ENOENT } = constants.errno;
const { READABLE, WRITABLE, EOF, ERROR, EDGE } = sys.Events;

function open(t) {
  const poller = new sys.Poller();
  t.teardown(() => poller.close());
  return poller;
}

/** The events of one poll, by token. */
function poll(poller, timeoutMs = 0) {
  const out = new Uint32Array(16);
  const events = {};
  for (let i = 0, count = poller.poll(out, timeoutMs); i < count; i++) events[out[2 * i]] |= out[2 * i + 1];
  return events;
}

const reported = (poller, token, bits) => until(() => poll(poller)[token] & bits, `events ${bits}`);

t.test('set replaces the interest and the token, and delete ends them', async (t) => {
  const poller = open(t);
  const { fd, client } = await connected(t);
  t.equal(poller.set(fd, READABLE), 0);
  t.same(poll(poller), {});
  client.write('x');
  await reported(poller, fd, READABLE);
  t.same(poll(poller), { [fd]: READABLE }, 'a level is reported again');
  poller.set(fd, WRITABLE, 2 ** 32 - 1);
  t.same(poll(poller), { [2 ** 32 - 1]: WRITABLE });
  poller.set(fd, 0);
  t.same(poll(poller), {});
  poller.set(fd, READABLE | WRITABLE, 7);
  t.same(poll(poller), { 7: READABLE | WRITABLE });
  t.equal(poller.delete(fd), 0);
  t.same(poll(poller), {});
  t.equal(poller.delete(fd), -ENOENT);
});

t.test('an edge is reported once, and set can turn it back into a level', async (t) => {
  const poller = open(t);
  const { fd, client } = await connected(t);
  poller.set(fd, READABLE | EDGE);
  for (const byte of 'ab') {
    client.write(byte);
    await reported(poller, fd, READABLE);
    t.same(poll(poller), {});
  }
  poller.set(fd, READABLE);
  t.same([poll(poller), poll(poller)], Array(2).fill({ [fd]: READABLE }));
});

t.test('EOF comes while data is unread, and a reset is an ERROR', async (t) => {
  const poller = open(t);
  const [ended, reset] = [await connected(t), await connected(t)];
  poller.set(ended.fd, READABLE | WRITABLE);
  ended.client.end('last');
  await reported(poller, ended.fd, EOF);
  t.equal(sys.read(ended.fd, Buffer.alloc(8)), 4);
  poller.set(reset.fd, READABLE);
  reset.client.resetAndDestroy();
  t.ok(await reported(poller, reset.fd, ERROR));
});

t.test('a number that was closed without delete can be set again', async (t) => {
  const poller = open(t);
  const first = sys.listen();
  poller.set(first, READABLE, 1);
  sys.close(first);
  const second = sys.listen();
  t.equal(poller.set(second, READABLE, 2), 0);
  const client = sys.connect(sys.localAddress(second));
  t.same(poll(poller, 10_000), { 2: READABLE });
  [second, client].forEach((fd) => sys.close(fd));
});

t.test('poll waits for its timeout, and writes no further than `out`', async (t) => {
  const poller = open(t);
  const start = sys.now();
  t.same(poll(poller, 20), {});
  t.ok(sys.now() - start >= 19);
  for (let i = 0; i < 3; i++) poller.set((await connected(t)).fd, WRITABLE, 9);
  const words = new Uint32Array(6);
  t.equal(poller.poll(words.subarray(0, 5)), 2);
  t.same([...words], [9, WRITABLE, 9, WRITABLE, 0, 0]);
  t.equal(poller.poll(words.subarray(0, 1)), -ENOBUFS);
});

for (const [name, mode] of Object.entries({ levels: 0, edges: EDGE })) {
  t.test(`watch loses no ${name}, and is quiet between them`, async (t) => {
    const poller = open(t);
    const { fd, client } = await connected(t);
    const byte = Buffer.alloc(1);
    let calls = 0;
    poller.set(fd, READABLE | mode);
    poller.watch(() => t.fail('a listener that was replaced ran'));
    poller.watch(() => {
      calls++;
      if (poll(poller)[fd] && sys.read(fd, byte) === 1) sys.write(fd, byte);
    });
    t.equal(poller.poll(new Uint32Array(2), 5), -EBUSY);
    for (let i = 0; i < 200; i++) {
      client.write('x');
      await within(once(client, 'data'), 'the echo');
    }
    const before = calls;
    await sleep(50);
    t.ok(calls - before <= 2);
    poller.unwatch();
    client.write('x');
    t.ok(await reported(poller, fd, READABLE));
  });
}

t.test('a listener may close its poller', async (t) => {
  const poller = open(t);
  const { fd } = await connected(t);
  poller.set(fd, WRITABLE);
  await new Promise((resolve) => poller.watch(() => resolve(poller.close())));
  t.same([poller.set(fd, WRITABLE), poller.delete(fd), poller.poll(new Uint32Array(2))], Array(3).fill(-EBADF));
  t.throws(() => poller.watch(() => {}), { code: 'EBADF' });
});

t.test('a watching thread can end in every way', async (t) => {
  const { fd } = await connected(t);
  const watching = (sys, { fd, ending }, port) => {
    const poller = new sys.Poller();
    if (ending !== 'unref') poller.set(fd, sys.Events.WRITABLE);
    const listener = () => {
      if (ending === 'throw') throw new Error('from the listener');
      if (ending === 'exit') process.exit(3);
      port.postMessage('busy');
    };
    poller.watch(listener, { ref: ending !== 'unref' });
  };
  const start = (ending) => inWorker(t, watching, { fd, ending });
  t.same(await once(start('unref'), 'exit'), [0]);
  t.same(await once(start('exit'), 'exit'), [3]);
  t.match(await once(start('throw'), 'error'), [{ message: 'from the listener' }]);
  const busy = start('terminate');
  await once(busy, 'message');
  t.equal(await busy.terminate(), 1);
});
