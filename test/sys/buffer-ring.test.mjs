import { constants } from 'node:os';
import { BufferRing } from 'pentaloop/sys';
import t from 'tap';

t.test('buffers are separate, run out, and come back newest first', async (t) => {
  const ring = new BufferRing({ count: 3, sizeBytes: 5 });
  const held = [ring.acquire(), ring.acquire(), ring.acquire()];
  t.equal(ring.acquire(), -constants.errno.ENOBUFS);
  t.equal(ring.available, 0);
  held.forEach((index, n) => ring.view(index).fill('abc'[n]));
  t.same(
    held.map((index) => String(ring.view(index))),
    ['aaaaa', 'bbbbb', 'ccccc'],
  );
  t.equal(ring.view(held[0]), ring.view(held[0]), 'a view is made once');
  ring.release(held[2]);
  ring.release(held[0]);
  t.equal(ring.available, 2);
  t.same([ring.acquire(), ring.acquire()], [held[0], held[2]]);
});

t.test('a free buffer can be neither released nor viewed', async (t) => {
  const ring = new BufferRing({ count: 2, sizeBytes: 8 });
  const index = ring.acquire();
  ring.release(index);
  t.throws(() => ring.release(index), { code: 'ERR_BUFFER_NOT_HELD' });
  t.throws(() => ring.view(index), { code: 'ERR_BUFFER_NOT_HELD' });
  t.throws(() => ring.release(2), { code: 'ERR_OUT_OF_RANGE' });
  t.equal(ring.available, 2);
  t.throws(() => new BufferRing({ count: 2 ** 16, sizeBytes: 2 ** 15 }), { code: 'ERR_OUT_OF_RANGE' });
});
