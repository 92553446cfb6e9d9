import assert from 'node:assert/strict';
import { once } from 'node:events';
import fc from 'fast-check';
import { Queue } from 'pentaloop/sys';
import t from 'tap';
import { isPending, within } from '../support/until.mjs';
import { inWorker } from './support.mjs';

function drained(queue) {
  const messages = [];
  const count = queue.drain((bytes, at, length) => messages.push([...bytes.subarray(at, at + length)]));
  assert.equal(count, messages.length);
  return messages;
}

t.test('messages of any size come out whole and in order, through any of its objects', async (t) => {
  const step = fc.record({ end: fc.nat(1), message: fc.option(fc.uint8Array({ maxLength: 120, size: 'max' })) });
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const first = Queue.create({ sizeBytes: 200 });
    const ends = [first, Queue.from(first.buffer)];
    const expected = [];
    for (const { end, message } of [...steps, { end: 0, message: null }]) {
      if (!message) assert.deepEqual(drained(ends[end]), expected.splice(0));
      else if (ends[end].tryPush(message)) expected.push([...message]);
      else assert.notEqual(expected.length, 0, 'an empty queue refused a message');
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 6 }));
});

t.test('two threads that keep putting each other to sleep lose nothing', async (t) => {
  const count = 30_000;
  const queue = Queue.create({ sizeBytes: 512 });
  const produce = async (sys, { buffer, count }) => {
    const queue = sys.Queue.from(buffer);
    for (let n = 0; n < count; n++) {
      const message = Buffer.alloc(4 + (n % 13), n);
      message.writeUInt32LE(n);
      while (!queue.tryPush(message)) await queue.writable();
    }
  };
  const exit = once(inWorker(t, produce, { buffer: queue.buffer, count }), 'exit');
  let next = 0;
  while (next < count) {
    await within(queue.readable(), `message ${next}`);
    queue.drain((bytes, at, length) => {
      assert.deepEqual([bytes.readUInt32LE(at), length], [next, 4 + (next % 13)]);
      next++;
    });
  }
  t.same(await exit, [0]);
});

t.test('waiting ends with a message, with room, or by its signal', async (t) => {
  const queue = Queue.create({ sizeBytes: 64 });
  const stop = new AbortController();
  const aborted = queue.readable({ signal: stop.signal });
  const readable = queue.readable();
  stop.abort();
  await t.rejects(aborted, { name: 'AbortError' });
  t.ok(await isPending(readable));
  while (queue.tryPush(Buffer.alloc(queue.maxMessageBytes)));
  await within(readable, 'a message');
  const writable = queue.writable();
  t.ok(await isPending(writable));
  t.equal(drained(queue).length, 2);
  await within(writable, 'room');
});

t.test('a visitor that throws leaves the later messages queued', async (t) => {
  const queue = Queue.create({ sizeBytes: 64 });
  for (const byte of [1, 2, 3]) queue.tryPush(Uint8Array.of(byte));
  t.throws(() => queue.drain(() => queue.drain(() => {})), { code: 'ERR_INVALID_STATE' });
  t.same(drained(queue), [[2], [3]]);
});

t.test('what cannot work is refused', async (t) => {
  const queue = Queue.create({ sizeBytes: 64 });
  t.throws(() => queue.tryPush(Buffer.alloc(queue.maxMessageBytes + 1)), { code: 'ERR_OUT_OF_RANGE' });
  t.throws(() => queue.tryPush('text'), { code: 'ERR_INVALID_ARG_TYPE' });
  t.throws(() => Queue.from(new SharedArrayBuffer(1000)), { code: 'ERR_INVALID_ARG_TYPE' });
  t.throws(() => Queue.from(new ArrayBuffer(queue.buffer.byteLength)), { code: 'ERR_INVALID_ARG_TYPE' });
  queue.tryPush(Uint8Array.of(1));
  new Uint8Array(queue.buffer).fill(0x7f, -64);
  t.throws(() => drained(queue), { code: 'ERR_QUEUE_CORRUPT' });
});
