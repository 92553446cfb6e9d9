import { connect, createPool } from 'pentaloop/io';
import t from 'tap';
import { lacking } from '../support/index.mjs';
import { range } from '../support/bytes.mjs';
import { isPending, until } from '../support/until.mjs';
import { echo, peer, script, socketPath, startRedis } from './peers.mjs';
import { redis } from './redis.mjs';

function open(t, options) {
  const pool = createPool(options);
  t.teardown(() => pool.close());
  return pool;
}

async function roundTrip(socket, text = 'ping') {
  await socket.write(`${text}\n`);
  return String(await socket.readUntil('\n'));
}

/** Takes one of the pool's turns until `release()`. */
function hold(pool) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const done = pool.use(() => released);
  return () => (release(), done);
}

t.test('against a real Redis', { skip: lacking('redis-server') }, async (t) => {
  const address = await startRedis(t);
  const pool = open(t, { ...address, max: 4 });
  const command = (...words) => pool.use((socket) => redis(socket, ...words));

  const counts = await Promise.all(range(500).map(() => command('INCR', 'n')));
  t.equal(new Set(counts).size, 500);
  t.equal(await command('GET', 'n'), '500');
  t.match(await command('INFO', 'stats'), /total_connections_received:4\r/, 'four connections served them all');

  const values = range(40).map((i) => `${i}\r\né`.repeat(i * 1000));
  await Promise.all(values.map((value, i) => command('SET', `key${i}`, value)));
  const fetched = await Promise.all(range(40).map((i) => command('GET', `key${i}`)));
  t.ok(
    fetched.every((value, i) => value === values[i]),
    'each call got its own reply',
  );

  const slow = pool.use((socket) => redis(socket, 'BLPOP', 'list', '0'), { timeoutMs: 30 });
  await t.rejects(slow, { code: 'ETIMEDOUT' });
  t.equal(await command('PING'), 'PONG', 'the connection that timed out is not used again');

  const admin = await connect(address);
  t.ok(Number(await redis(admin, 'CLIENT', 'KILL', 'TYPE', 'normal')) > 0);
  t.same(await Promise.all(range(8).map(() => command('PING'))), Array(8).fill('PONG'), 'after Redis closed them all');
  admin.destroy();
});

t.test('only a clean connection is used again', async (t) => {
  const spoilers = {
    'the task threw': async (socket) => Promise.reject(new Error(await roundTrip(socket))),
    'a reply was not read': (socket) => socket.write('stale\n'),
    'a reply was read in part': (socket) => roundTrip(socket, 'one\nstale'),
    'a read timed out': (socket) => socket.read({ timeoutMs: 1 }).catch(() => {}),
    'a read is waiting': (socket) => void socket.read().catch(() => {}),
    'it was ended': (socket) => socket.end(),
    'it was destroyed': (socket) => socket.destroy(),
  };
  for (const [why, task] of Object.entries(spoilers)) {
    const { address, sockets, open: left } = await peer(t, echo);
    const pool = open(t, { ...address, max: 1 });
    await pool.use(task).catch(() => {});
    t.same([await pool.use(roundTrip), await pool.use(roundTrip), sockets.length], ['ping', 'ping', 2], why);
    await until(() => left().length === 1, 'the spoiled connection to close');
  }
});

t.test('an idle connection that closes or speaks is evicted', async (t) => {
  // On a Unix socket the kernel knows at once, so the pool is asked before the event loop has heard.
  const { address, sockets } = await peer(t, echo, { path: socketPath(t) });
  const pool = open(t, address);
  await pool.use(roundTrip);
  sockets[0].write('unasked\n');
  t.equal(await pool.use(roundTrip), 'ping');
  sockets[1].destroy();
  t.equal(await pool.use(roundTrip), 'ping');
  sockets[2].write('unasked\n');
  await until(() => sockets[2].destroyed, 'the pool to close it unprompted');
  t.equal(sockets.length, 3);
});

t.test('idleMs closes unused connections', async (t) => {
  const { address, open: left } = await peer(t, echo);
  const pool = open(t, { ...address, idleMs: 20 });
  for (const round of range(2)) {
    await Promise.all(range(3).map(() => pool.use(roundTrip)));
    await t.resolves(
      until(() => left().length === 0),
      `round ${round}`,
    );
  }
});

t.test('the wait queue is bounded and first come, first served', async (t) => {
  const pool = open(t, { ...(await peer(t, echo)).address, max: 1, backlog: 3 });
  const release = hold(pool);
  const order = [];
  const enter = (name, options) => pool.use(() => order.push(name), options);
  const controller = new AbortController();
  const [first, aborted, timed] = [enter('a'), enter('x', { signal: controller.signal }), enter('y', { timeoutMs: 5 })];
  await t.rejects(enter('z'), { code: 'ERR_POOL_FULL', status: 503 });
  controller.abort();
  await Promise.all([t.rejects(aborted, { code: 'ABORT_ERR' }), t.rejects(timed, { code: 'ETIMEDOUT' })]);
  await Promise.all([first, enter('b'), enter('c'), release()]);
  t.same(order, ['a', 'b', 'c']);
});

t.test('failures to connect free their turn', async (t) => {
  const address = { path: socketPath(t) };
  const pool = open(t, { ...address, max: 1 });
  await Promise.all(range(3).map(() => t.rejects(pool.use(roundTrip), { code: 'ENOENT' })));
  await peer(t, echo, address);
  t.equal(await pool.use(roundTrip), 'ping');
});

t.test("a socket that is kept cannot reach the next user's connection", async (t) => {
  const { address, sockets } = await peer(t, echo);
  const pool = open(t, { ...address, max: 1 });
  const kept = await pool.use((socket) => socket);
  await t.rejects(kept.write('stale\n'), { code: 'ERR_SOCKET_CLOSED' });
  kept.destroy();
  t.same([await pool.use(roundTrip), sockets.length], ['ping', 1]);
});

t.test('close() refuses those that wait, and waits for those that work', async (t) => {
  const { address, open: left } = await peer(t, echo);
  const pool = createPool({ ...address, max: 1 });
  const release = hold(pool);
  const waiting = pool.use(roundTrip);
  const closed = pool.close();
  await t.rejects(waiting, { code: 'ERR_POOL_CLOSED' });
  await t.rejects(pool.use(roundTrip), { code: 'ERR_POOL_CLOSED' });
  t.ok(await isPending(closed));
  await Promise.all([release(), closed]);
  await until(() => left().length === 0);
});

t.test('bad options are named', async (t) => {
  for (const [key, value] of Object.entries({ max: 0, backlog: -1, idleMs: '5', size: 3 })) {
    const message = new RegExp(key);
    t.throws(() => createPool({ path: socketPath(t), [key]: value }), { code: 'ERR_INVALID_OPTION', message });
  }
});

t.test('an idle pool lets a script end, and many calls on one signal raise no warning', async (t) => {
  const { address } = await peer(t, echo);
  const source = `
    const pool = io.createPool(${JSON.stringify(address)});
    const { signal } = new AbortController();
    const call = () => pool.use(async (socket) => (await socket.write('x'), socket.read()), { signal });
    console.log((await Promise.all(Array.from({ length: 20 }, call))).join(''));`;
  t.same(await script(t, source).exit(), { code: 0, signal: null, stdout: `${'x'.repeat(20)}\n`, stderr: '' });
});
