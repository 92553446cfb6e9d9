// Each ring of lib/bridge against native/memory/queue/ring.h on another thread, which sends back whatever it is sent.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { Queue } from 'pentaloop/sys';
import t from 'tap';
import { Inbound } from '../../dist/bridge/inbound.js';
import { Kind, layout } from '../../dist/bridge/layout.js';
import { MAX_PIECE, Outbound } from '../../dist/bridge/outbound.js';
import { Control } from '../../dist/bridge/ring-view.js';
import { addonIncludes } from '../../scripts/run.mjs';
import { noise, root, scratch, within } from '../support/index.mjs';
import { holds } from '../support/property.mjs';

const peerFile = path.join(scratch(t), 'peer.node');
execFileSync('c++', [
  ...['-std=c++20', '-O2', '-shared', '-fPIC', '-pthread', '-o', peerFile],
  ...[path.join(root, 'native'), ...addonIncludes].map((dir) => `-I${dir}`),
  ...(process.platform === 'darwin' ? ['-undefined', 'dynamic_lookup'] : []),
  path.join(root, 'test/bridge/ring_peer.cc'),
]);
const echo = createRequire(import.meta.url)(peerFile);

const source = noise(2 * MAX_PIECE);
const payloadOf = (number, sizes) => source.subarray(number % 251, (number % 251) + sizes[number % sizes.length]);
const controlOf = (ring) => new Int32Array(ring.buffer, ring.byteOffset);

/** TypeScript holds the counters as signed numbers and C++ as unsigned ones, so each run takes them over an edge. */
const edges = fc.constantFrom(2 ** 31, 2 ** 32);

/** The order of the words is that of `Slot` in ring_peer.cc. */
function startPeer(from, to, { capacity, edge, count, takesBack = false }) {
  const words = new Uint32Array(new SharedArrayBuffer(4 * (7 + count)));
  words.set([capacity, edge - capacity, count, Number(takesBack)]);
  echo(from, to, words);
  return {
    wokeProducer: () => Atomics.exchange(words, 4, 0) === 1,
    wokeConsumer: () => Atomics.exchange(words, 5, 0) === 1,
    isDone: () => Atomics.load(words, 6) === 1,
    tookBack: (number) => Atomics.load(words, 7 + number) === 1,
  };
}

t.test('a Queue and the native ring pass messages both ways, and wake each other', (t) => {
  const capacity = 16 * 1024;
  const size = fc.oneof(fc.nat(24), fc.nat(capacity / 2 - 8), fc.constant(capacity / 2 - 8));
  return holds(t, 6, [edges, fc.array(size, { minLength: 1 })], async (edge, sizes) => {
    const count = 600;
    const [out, back] = [0, 1].map(() => Queue.create({ sizeBytes: capacity }));
    const [from, to] = [out, back].map(({ buffer }) => new Uint8Array(buffer));
    const peer = startPeer(from, to, { capacity, edge, count });
    // Native code cannot end an Atomics.waitAsync, so its bells are passed on.
    const relay = setInterval(() => {
      if (peer.wokeProducer()) Atomics.notify(controlOf(from), Control.producerWaiting);
      if (peer.wokeConsumer()) Atomics.notify(controlOf(to), Control.consumerAsleep);
    });
    const produce = async () => {
      for (let number = 0; number < count; number++) {
        while (!out.tryPush(payloadOf(number, sizes))) await within(out.writable(), `room for message ${number}`);
      }
    };
    const consume = async () => {
      for (let number = 0; number < count;) {
        await within(back.readable(), `message ${number}`);
        back.drain((bytes, at, length) =>
          assert.deepEqual(bytes.subarray(at, at + length), payloadOf(number++, sizes)),
        );
      }
    };
    await Promise.all([produce(), consume()]).finally(() => clearInterval(relay));
  });
});

t.test("a worker's channel and the native ring: each job either arrives whole or is taken back", (t) => {
  const { capacity, data, inbound: inboundAt, outbound: outboundAt } = layout.channel;
  const size = fc.oneof(fc.nat(80), fc.nat(3000), fc.nat(MAX_PIECE));
  return holds(t, 8, [edges, fc.array(size, { minLength: 4 })], async (edge, sizes) => {
    const count = 2000;
    const memory = new SharedArrayBuffer(Math.max(inboundAt, outboundAt) + data + capacity);
    const [from, to] = [outboundAt, inboundAt].map((at) => new Uint8Array(memory, at, data + capacity));
    const peer = startPeer(from, to, { capacity, edge, count, takesBack: true });
    const flush = () => Atomics.store(controlOf(from), Control.consumerAsleep, 0);
    const inbound = new Inbound(memory, true);
    const outbound = new Outbound({ memory, flush }, inbound);

    const arrived = [];
    const deadline = performance.now() + 40_000;
    for (let sent = 0; !peer.isDone() || !inbound.empty; await nextTurn()) {
      assert.ok(performance.now() < deadline, `stuck after ${sent} sent and ${arrived.length} received`);
      // Some go on being sent after the ring is full, and have to keep their place.
      for (let spare = outbound.backedUp ? 0 : 5; sent < count && spare > 0; sent++) {
        outbound.send(Kind.Task, sent, ~sent, 1, 2, 3, layout.claims.Queued, '', payloadOf(sent, sizes));
        if (outbound.backedUp) spare--;
      }
      if (peer.wokeProducer()) outbound.unspill();
      while (inbound.next()) {
        const { kind, slot, generation, token, fault, parcel, sizeBytes } = inbound;
        const payload = payloadOf(slot, sizes);
        assert.deepEqual([kind, generation, token, fault, parcel], [Kind.Task, ~slot, 1, 2, 3]);
        assert.ok(inbound.copy(0).equals(payload), `the bytes of record ${slot}`);
        assert.ok(inbound.latin1(sizeBytes) === payload.toString('latin1'), `the text of record ${slot}`);
        arrived.push(slot);
        inbound.release();
      }
      // As a port does before its thread sleeps.
      flush();
      Atomics.store(controlOf(to), Control.producerWaiting, 0);
    }
    const kept = Array.from({ length: count }, (_, number) => number).filter((number) => !peer.tookBack(number));
    assert.deepEqual(arrived, kept);
  });
});
