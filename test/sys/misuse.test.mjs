// Random programs of right and wrong calls. Each call must return or throw a coded error, and move no byte outside
// its range. `npm run test:variant -- asan test/sys` also finds what a wrong call corrupts without crashing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { constants } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import fc from 'fast-check';
import * as sys from 'pentaloop/sys';
import t from 'tap';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc');
const settings = { seed: Number(process.env.SEED ?? 6), numRuns: Number(process.env.RUNS ?? 150) };
const file = fs.openSync(new URL(import.meta.url));
const GUARD = 0xa5;

function detach(view) {
  structuredClone(view.buffer, { transfer: [view.buffer] });
  return view;
}

/** Sockets that are open, closed and listening, and one of each other thing. */
function createWorld() {
  const listener = sys.listen();
  const client = sys.connect(sys.localAddress(listener));
  let server;
  while ((server = sys.accept(listener)) === sys.WOULD_BLOCK);
  const closed = sys.listen();
  const poller = new sys.Poller();
  sys.close(closed);
  for (const fd of [client, server]) sys.write(fd, Buffer.alloc(4096, 1));
  return {
    sockets: [client, server, listener, closed],
    poller,
    ring: new sys.BufferRing({ count: 3, sizeBytes: 64 }),
    queue: sys.Queue.create({ sizeBytes: 256 }),
    guarded: new Uint8Array(192).fill(GUARD),
  };
}

// An argument is a function of the world, so that each run gets fresh objects.
const oneOf = (...makers) => fc.constantFrom(...makers);
const literal = (arbitrary) =>
  arbitrary.map((value) => Object.assign(() => value, { toString: () => fc.stringify(value) }));
const junk = fc.oneof(
  literal(
    fc.constantFrom(undefined, null, NaN, Infinity, -1, 0.5, 2 ** 31, 2 ** 32, 2 ** 53, -(2 ** 31), 1n, '1', true),
  ),
  oneOf(
    () => ({}),
    () => [],
    () => Symbol(),
    () => () => {},
    () => Object.create(null),
    () => new ArrayBuffer(8),
  ),
  oneOf(
    () => new DataView(new ArrayBuffer(8)),
    () => new Float64Array(2),
    () => Object.create(Uint8Array.prototype),
  ),
);
const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 5 }, { arbitrary: junk, weight: 1 });

const socket = mostly(
  oneOf(
    (w) => w.sockets[0],
    (w) => w.sockets[1],
    (w) => w.sockets[2],
    (w) => w.sockets[3],
    () => file,
  ),
);
const small = (max) => mostly(literal(fc.integer({ min: -1, max })));
const position = fc.oneof(small(66), literal(fc.constant(undefined)));
const bytes = mostly(
  oneOf(
    (w) => w.guarded.subarray(64, 128),
    () => new Uint8Array(64),
    () => new Uint8Array(0),
    () => new Uint8Array(new SharedArrayBuffer(64)),
    () => detach(new Uint8Array(64)),
    () => {
      const shrunk = new Uint8Array(new ArrayBuffer(64, { maxByteLength: 64 }), 0, 64);
      shrunk.buffer.resize(8);
      return shrunk;
    },
  ),
);
const list = fc.oneof(
  mostly(fc.array(bytes, { maxLength: 4 }).map((makers) => (w) => makers.map((make) => make(w)))),
  // Reading the second element frees the first, or closes the socket.
  oneOf(
    () =>
      Object.defineProperty([new Uint8Array(4096)], 1, {
        get() {
          return detach(this[0]) && new Uint8Array(1);
        },
      }),
    (w) => Object.defineProperty([], 0, { get: () => new Uint8Array(Math.abs(sys.close(w.sockets[0]))) }),
  ),
);
const words = mostly(
  oneOf(
    (w) => new Uint32Array(w.guarded.buffer, 64, 16),
    () => new Uint32Array(3),
    () => detach(new Uint32Array(8)),
  ),
);
const options = mostly(
  fc
    .tuple(fc.constantFrom('noDelay', 'congestion', 'keepAliveMs', 'keepAliveProbes', 'sendBufferBytes', 'x'), small(9))
    .map(([name, make]) => () => ({ [name]: make() })),
);
const sizes = mostly(fc.tuple(small(70), small(70)).map(([a, b]) => () => ({ count: a(), sizeBytes: b() })));
const listener = mostly(
  oneOf(
    (w) => () => w.poller.poll(new Uint32Array(8)),
    (w) => () => w.poller.close(),
  ),
);

/** Each call's arguments. "poller.set" is a method of the world's poller. */
const signatures = {
  read: [socket, bytes, position, position],
  write: [socket, bytes, position, position],
  writev: [socket, list],
  sendfile: [
    socket,
    fc.oneof(
      oneOf(() => file),
      socket,
    ),
    position,
    position,
  ],
  accept: [socket],
  shutdown: [socket],
  close: [socket],
  socketError: [socket],
  setOptions: [socket, options],
  localAddress: [socket],
  remoteAddress: [socket],
  BufferRing: [sizes],
  'Queue.create': [sizes],
  'Queue.from': [junk],
  'poller.set': [socket, small(64), position],
  'poller.delete': [socket],
  'poller.poll': [words, literal(fc.constantFrom(undefined, 0, 1, -1, NaN, '1'))],
  'poller.watch': [listener, fc.oneof(literal(fc.constant(undefined)), junk)],
  'poller.unwatch': [],
  'poller.close': [],
  'ring.acquire': [],
  'ring.view': [small(3)],
  'ring.release': [small(3)],
  'queue.tryPush': [bytes],
  'queue.drain': [mostly(oneOf(() => () => {}))],
};
const calls = fc.oneof(...Object.entries(signatures).map(([name, args]) => fc.tuple(fc.constant(name), ...args)));

function perform(world, name, args) {
  if (name === 'BufferRing') return new sys.BufferRing(...args);
  const [owner, method] = name.split('.');
  return method ? (world[owner] ?? sys[owner])[method](...args) : sys[owner](...args);
}

t.test('no sequence of calls crashes or strays', async (t) => {
  const outcomes = new Set();
  const program = fc.array(calls, { minLength: 30, maxLength: 60 });
  const property = fc.asyncProperty(program, async (steps) => {
    const world = createWorld();
    try {
      for (const [index, [name, ...makers]] of steps.entries()) {
        const args = makers.map((make) => make(world));
        try {
          const result = perform(world, name, args);
          if (result === -constants.errno.EBADF) outcomes.add('-EBADF');
          else if (result > 0) outcomes.add(`${name} worked`);
        } catch (error) {
          assert.match(String(error.code), /^E[A-Z_]+$/, `${name} threw ${error.stack}`);
          outcomes.add(error.code);
        }
        if (index % 16 === 0) await nextTurn();
      }
      assert.ok(world.guarded.every((byte, at) => byte === GUARD || (at >= 64 && at < 128)));
      fs.fstatSync(file);
    } finally {
      world.poller.close();
      for (const fd of world.sockets) sys.close(fd);
    }
  });
  await fc.assert(property, settings);
  const worked = ['read', 'write', 'writev', 'sendfile', 'poller.poll', 'queue.drain'].map((name) => `${name} worked`);
  const refused = ['-EBADF', 'ERR_INVALID_ARG_TYPE', 'ERR_OUT_OF_RANGE', 'ERR_INVALID_STATE', 'ERR_BUFFER_NOT_HELD'];
  t.same(
    [...worked, ...refused].filter((outcome) => !outcomes.has(outcome)),
    [],
    'the programs reached every outcome',
  );
});

t.test('a range is either inside its buffer or refused', async (t) => {
  const world = createWorld();
  t.teardown(() => world.sockets.forEach((fd) => sys.close(fd)));
  const edge = fc.integer({ min: -2, max: 12 });
  const property = fc.property(fc.nat(10), edge, edge, (size, offset, length) => {
    const write = () => sys.write(world.sockets[0], new Uint8Array(size), offset, length);
    if (offset >= 0 && length >= 0 && offset + length <= size) assert.equal(write(), length);
    else assert.throws(write, { code: 'ERR_OUT_OF_RANGE' });
  });
  t.doesNotThrow(() => fc.assert(property, settings));
  const detached = detach(new Uint8Array(8));
  for (const name of ['read', 'write'])
    t.throws(() => sys[name](world.sockets[0], detached), { code: 'ERR_INVALID_STATE' });
  t.throws(() => world.queue.tryPush(detached), { code: 'ERR_INVALID_STATE' });
});

t.test('an overwritten queue gives an error or messages inside its buffer, and never hangs', async (t) => {
  const scribbles = fc.array(fc.tuple(fc.nat(255), fc.oneof(fc.nat(300), fc.integer())), {
    maxLength: 30,
    size: 'max',
  });
  const property = fc.property(scribbles, fc.nat(40), (writes, tail) => {
    const queue = sys.Queue.create({ sizeBytes: 256 });
    const memory = new Int32Array(queue.buffer);
    for (let i = 0; i < 5; i++) queue.tryPush(new Uint8Array(tail));
    for (const [at, value] of writes) memory[at % memory.length] = value;
    try {
      queue.drain((all, at, length) => assert.ok(at >= 0 && length >= 0 && at + length <= all.length));
      queue.tryPush(new Uint8Array(tail));
    } catch (error) {
      assert.equal(error.code, 'ERR_QUEUE_CORRUPT', error.stack);
    }
  });
  t.doesNotThrow(() => fc.assert(property, { ...settings, numRuns: settings.numRuns * 10 }));
});

t.test('a view outlives its ring, and a watch its poller', async (t) => {
  const world = createWorld();
  t.teardown(() => world.sockets.forEach((fd) => sys.close(fd)));
  const view = world.ring.view(world.ring.acquire());
  const { poller } = world;
  world.ring = undefined;
  for (let i = 0; i < 3; i++) {
    new sys.Poller().watch(() => {}, { ref: false });
    collectGarbage();
    await nextTurn();
  }
  poller.set(world.sockets[0], sys.Events.READABLE);
  t.equal(poller.poll(new Uint32Array(2), 10_000), 1);
  t.equal(sys.read(world.sockets[0], view), 64);
  t.same(view, Buffer.alloc(64, 1));
});
