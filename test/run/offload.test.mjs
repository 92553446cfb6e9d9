// Under --offload, a connection stays with the first copy, and whatever concerns it is as under node.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { connect, encodeRequest, isRunning, MiB, plateau, range, request } from '../support/index.mjs';
import { root, scratch, until } from '../support/index.mjs';
import { programFile, startProgram } from './support.mjs';

async function start(t, { env, settings, config = {}, flags = [] } = {}) {
  const source = fs.readFileSync(programFile('connections.cjs'), 'utf8');
  const dir = scratch(t, { 'run.json': JSON.stringify(config), 'app.cjs': source });
  fs.chmodSync(dir, 0o755);
  const args = ['--config', 'run.json', '--offload', '/far/*', '--workers', '2', ...flags, 'app.cjs'];
  const given = { DIR: dir, TMPDIR: path.join(dir, 'none'), SETTINGS: JSON.stringify(settings ?? {}), ...env };
  const server = await startProgram(t, args, { cwd: dir, env: given });
  const printed = (text) => until(() => server.stdout.includes(`${text}\n`), `"${text}" on standard output`);
  if (!given.START_GATE) await printed('up 1');
  return Object.assign(server, { dir, printed, open: (name) => fs.writeFileSync(path.join(dir, name), '') });
}

/** How a connection ends after one request: what came, and the error if there was one. */
async function outcome(t, server, target) {
  const { socket } = await connect(t, server);
  let [text, code] = ['', undefined];
  socket.on('data', (bytes) => (text += bytes)).on('error', (error) => (code = error.code));
  // libuv takes a reset that comes together with data for a clean end, so the handler waits for this.
  const gate = target.replaceAll('/', '-');
  socket.on('data', () => text.endsWith('half') && server.open(gate));
  socket.write(encodeRequest(`${target}/${gate}`));
  await until(() => socket.destroyed || socket.readableEnded);
  return { text: text.replace(/Date: .*\r\n/, ''), code };
}

/** Sends more than all buffers on the way can hold, and reads nothing. */
async function upload(t, server, target) {
  const { socket } = await connect(t, server);
  socket.pause().write(encodeRequest(target, { method: 'POST', headers: { 'Content-Length': 64 * MiB } }));
  for (let count = 0; count < 64; count++) socket.write(Buffer.alloc(MiB));
  return socket;
}

t.test('with no folder for temporary files', async (t) => {
  const server = await start(t);

  await t.test('a socket that the handler resets or destroys is reset or destroyed', async (t) => {
    const reset = await outcome(t, server, '/far/reset');
    t.match(reset, { text: /\r\n\r\nhalf$/, code: 'ECONNRESET' });
    t.same(reset, await outcome(t, server, '/near/reset'));
    t.same(await outcome(t, server, '/far/destroy'), { text: '', code: undefined });
  });

  await t.test('what the program keeps on req.socket lasts through both kinds of request', async (t) => {
    const client = await connect(t, server);
    const seen = [];
    for (const side of ['near', 'far', 'far', 'near', 'far']) seen.push((await client.request(`/${side}/count`)).json);
    t.same(
      seen,
      range(5).map((index) => [seen[0][0], index + 1]),
    );
  });

  await t.test("also what it notes when a reply has finished, such as the connection's bytes so far", async (t) => {
    const client = await connect(t, server);
    let received = 0;
    client.socket.on('data', ({ length }) => (received += length));
    await client.request('/near/who');
    await client.request('/far/meter');
    const expected = [encodeRequest('/near/who').length + encodeRequest('/far/meter').length, received];
    t.same(await until(async () => (await client.request('/near/metered')).json), expected);
  });

  await t.test('an unfinished head of 20 KB gets 431', async (t) => {
    const client = await connect(t, server);
    client.write(`GET /far/who HTTP/1.1\r\nHost: x\r\nCookie: ${'a'.repeat(20_000)}`);
    t.equal((await client.head()).status, 431);
  });

  await t.test('the handler hears that its client has gone', async (t) => {
    const client = await connect(t, server);
    client.send('/far/stream');
    await client.head();
    client.socket.resetAndDestroy();
    await t.resolves(server.printed('gone 1'));
  });

  await t.test("and of a clean end also by the socket's `end`", async (t) => {
    const server = await start(t);
    const client = await connect(t, server);
    client.send('/far/stream');
    await client.head();
    client.socket.end();
    await t.resolves(server.printed('gone 1'));
    t.match(server.stdout, 'ended 1\ngone 1');
  });

  await t.test('a body that nobody reads is held back, in both directions', async (t) => {
    const reader = await connect(t, server);
    reader.socket.pause();
    reader.send('/far/flood');
    const sent = path.join(server.dir, 'sent');
    await until(() => fs.existsSync(sent));
    t.ok((await plateau(() => Number(fs.readFileSync(sent, 'utf8')))) < 32 * MiB);

    const socket = await upload(t, server, '/far/deaf');
    t.ok((await plateau(() => socket.writableLength)) > 32 * MiB);
    t.equal((await request(server, '/far/who')).json.copy, 1, 'and holds up no other request');
  });

  await t.test('a handler may read on after its reply', async (t) => {
    const client = await connect(t, server);
    client.write(encodeRequest('/far/early', { method: 'POST', headers: { 'Content-Length': 6 } }));
    t.equal((await client.reply()).text, 'early');
    client.write('abcdef');
    await server.printed('read 6');
    t.equal((await client.request('/near/who')).status, 200);
  });

  await t.test('also slowly, and when its client has left', async (t) => {
    const client = await connect(t, server);
    client.write(encodeRequest('/far/slowly', { method: 'POST', headers: { 'Content-Length': 100_000 } }));
    client.write(Buffer.alloc(100_000));
    await client.reply();
    client.socket.end();
    await request(server, '/far/patient');
    server.open('slowly');
    await t.resolves(server.printed('slowly 100000'));
  });

  await t.test('a handler that is held up in both directions hears that its client has gone', async (t) => {
    const socket = await upload(t, server, '/far/echo');
    await plateau(() => socket.writableLength);
    socket.destroy();
    await t.resolves(server.printed('echo gone 1'));
  });

  await t.test('a copy that ends leaves a whole reply whole, and resets one that would only look it', async (t) => {
    t.equal((await request(server, '/far/exit')).text, 'whole');
    t.match(await outcome(t, server, '/far/dies'), { text: /half$/, code: 'ECONNRESET' });
  });

  await t.test('its replacement runs the program as it was', async (t) => {
    const file = path.join(server.dir, 'app.cjs');
    const { pid } = (await request(server, '/far/who')).json;
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace("'one'", "'two'"));
    process.kill(pid, 'SIGKILL');
    await until(() => !isRunning(pid));
    t.equal((await request(server, '/far/who')).json.version, 'one');
  });
});

t.test("the server's limits count both kinds of request", async (t) => {
  const server = await start(t, { settings: { maxConnections: 1, maxRequestsPerSocket: 3 } });
  const client = await connect(t, server);
  const headers = [];
  for (const side of ['far', 'near']) headers.push((await client.request(`/${side}/who`)).headers.connection);
  t.equal(await (await connect(t, server)).closed(), '', 'a second connection is dropped');
  headers.push((await client.request('/far/who')).headers.connection);
  t.same(headers, ['keep-alive', 'keep-alive', 'close']);
});

t.test("the server's timeout ends a silent request, unless its handler lifts it", async (t) => {
  const server = await start(t, { settings: { timeout: 300 } });
  t.equal((await outcome(t, server, '/far/silent')).text, '');
  t.equal((await request(server, '/near/who')).json.timeouts, 1);
  t.equal((await request(server, '/far/patient')).text, 'late');
});

t.test('an upload that its handler has refused and stopped reading ends with its connection', async (t) => {
  const server = await start(t, { settings: { keepAliveTimeout: 100 } });
  await upload(t, server, '/far/refuse');
  await t.resolves(server.printed('refused gone 1'));
});

t.test('a request that a copy has no descriptor for gets 502', { skip: process.platform !== 'linux' }, async (t) => {
  const server = await start(t);
  const { pid } = (await request(server, '/far/who')).json;
  execFileSync('prlimit', ['--pid', String(pid), '--nofile=3:']);
  t.equal((await request(server, '/far/who')).status, 502);
});

t.test('fake timers do not stop the copies', async (t) => {
  const server = await start(t, { env: { FAKE_TIMERS: '1' } });
  for (const round of range(3)) t.equal((await request(server, '/far/who')).json.copy, 1, `request ${round}`);
});

t.test('a server that only the first copy opens again still offloads', async (t) => {
  const server = await start(t);
  await request(server, '/near/again');
  const [, port] = await until(() => /^again 0 (\d+)$/m.exec(server.stdout));
  t.equal((await request({ url: `http://127.0.0.1:${port}` }, '/far/who')).json.copy, 1);
});

t.test('a copy that shares the traffic gets its share again after it has closed and listened', async (t) => {
  const server = await start(t, { flags: ['--model', 'symped'] });
  const reachSecond = () =>
    until(async () => {
      const client = await connect(t, server);
      return (await client.request('/near/who')).json.copy === 1 && client;
    });
  await (await reachSecond()).request('/near/again');
  await server.printed(`again 1 ${server.port}`);
  await t.resolves(reachSecond());
});

t.test('a stall of the first copy starts no other', async (t) => {
  const server = await start(t, { flags: ['--admin-port', '0'] });
  const client = await connect(t, server);
  client.write(Buffer.concat(['/far/who', '/near/hold/gate'].map((target) => Buffer.from(encodeRequest(target)))));
  await server.logged(/has been stalled for/);
  server.open('gate');
  await client.reply();
  await client.reply();
  t.equal((await request(server.admin, '/stats')).json.workers.length, 2);
});

t.test('while every copy is busy', async (t) => {
  const server = await start(t, { config: { limits: { queue: 2 } }, flags: ['--admin-port', '0'] });
  const stats = async () => (await request(server.admin, '/stats')).json;
  const held = [];
  for (const index of range(5)) {
    held.push(request(server, `/far/hold/gate${index}`));
    await server.printed(`holding gate${index}`);
  }
  t.equal((await stats()).workers.length, 6, 'more start, up to four');
  await server.logged(/has been stalled for \d+ ms in GET .*, at .*app\.cjs:\d+/);
  await until(async () => /^degraded: \d workers? stuck/.test((await request(server.admin, '/readyz')).text));

  const queued = (count) => until(async () => (await stats()).workers[0].queued === count, `${count} to wait`);
  const leaver = await connect(t, server);
  leaver.send('/far/note/abandoned');
  await queued(1);
  const patient = request(server, '/far/note/patient');
  await queued(2);
  t.has(await request(server, '/far/note/refused'), { status: 503, headers: { 'retry-after': '1' } });
  leaver.socket.destroy();
  await queued(1);
  server.open('gate3');
  t.equal((await patient).status, 200, 'a waiting request goes to whichever is free first');
  t.same(server.stdout.match(/^ran .*/gm), ['ran patient'], 'and an abandoned one to none');
  for (const index of range(5)) server.open(`gate${index}`);
  t.equal(new Set((await Promise.all(held)).map(({ text }) => text)).size, 5);
  t.equal((await stats()).workers.length, 6);
});

t.test('the wait for a copy does not count against timeouts.handlerMs', async (t) => {
  const config = { timeouts: { handlerMs: 2500, graceMs: 600_000 } };
  const server = await start(t, { env: { START_GATE: 'gate' }, config, flags: ['--supervise', '--admin-port', '0'] });
  const waiting = request(server, '/far/who');
  await until(async () => (await request(server.admin, '/stats')).json.workers[0].queued === 1);
  t.equal((await request(server, '/near/silent')).status, 504);
  server.open('gate');
  t.equal((await waiting).status, 200);
});

t.test("limits.headerBytes raises Node's default, as under serve", async (t) => {
  const server = await start(t, { config: { limits: { headerBytes: 40_000 } } });
  const status = async (target, size) => (await request(server, target, { headers: { A: 'a'.repeat(size) } })).status;
  for (const target of ['/near/who', '/far/who'])
    t.same([await status(target, 30_000), await status(target, 50_000)], [200, 431], target);
});

t.test("a program that listens before it loads Express gets that router's matching", async (t) => {
  const source = `const server = require('http').createServer().listen(0, '127.0.0.1', () => {
    const app = require(${JSON.stringify(path.join(root, 'node_modules/express'))})();
    server.on('request', app.get('/far/who', (req, res) => res.send(process.env.PENTALOOP_WORKER_ID)));
    console.log('listening', server.address().port + '');
  });`;
  const cwd = scratch(t, { 'app.cjs': source });
  const server = await startProgram(t, ['--offload', '/far/who', '--workers', '2', 'app.cjs'], { cwd });
  for (const target of ['/Far/who', '/far/who/']) t.equal((await request(server, target)).text, '1', target);
});

/** A connection that this copy has. */
const clientOf = (t, server, copy) =>
  until(async () => {
    const client = await connect(t, server);
    return (await client.request('/near/who')).json.copy === copy && client;
  });

t.test('close() without a signal puts no limit on a request in another copy', async (t) => {
  const config = { model: 'symped', timeouts: { graceMs: 0 } };
  const server = await start(t, { config, settings: { keepAliveTimeout: 0 } });
  const [closer, waiter] = [await clientOf(t, server, 0), await clientOf(t, server, 1)];
  const reply = waiter.request('/near/later/gate');
  await server.printed('awaiting gate');
  await closer.request('/near/close');
  await sleep(300);
  server.open('gate');
  t.equal((await reply).status, 200);
});

t.test('at SIGTERM', async (t) => {
  await t.test('a program that destroys its sockets ends', async (t) => {
    const server = await start(t, { env: { SHUTDOWN: 'destroy' }, config: { timeouts: { graceMs: 600_000 } } });
    const [streaming, halfway] = [await connect(t, server), await connect(t, server)];
    halfway.write('GET /far/who HT');
    streaming.send('/far/stream');
    await streaming.head();
    server.child.kill('SIGTERM');
    t.has(await server.exit(), { code: 0 });
  });

  await t.test('also if a copy that shares the traffic has some of them', async (t) => {
    const config = { model: 'symped', timeouts: { graceMs: 200 } };
    const server = await start(t, { env: { SHUTDOWN: 'destroy' }, config, settings: { keepAliveTimeout: 0 } });
    const client = await clientOf(t, server, 1);
    client.send('/near/stream');
    await client.head();
    server.child.kill('SIGTERM');
    t.has(await server.exit(), { code: 0 });
    t.match(server.stderr, 'timeouts.graceMs');
  });

  await t.test('also if a request has not yet come from the loop of managed mode', async (t) => {
    const config = { static: { '/files': '.' }, timeouts: { graceMs: 200 } };
    const server = await start(t, { env: { SHUTDOWN: 'destroy' }, config });
    const [stopper, late] = [await connect(t, server), await connect(t, server)];
    stopper.send('/near/stop/gate');
    await server.printed('holding gate');
    late.send('/near/stream');
    // The loop answers this by itself, after it has read the other.
    await request(server, '/files/run.json');
    server.open('gate');
    t.equal((await late.head()).status, 200);
    t.has(await server.exit(), { code: 0 });
  });

  await t.test('one that ends its idle sockets lets an offloaded request finish', async (t) => {
    const server = await start(t, { config: { timeouts: { graceMs: 600_000 } } });
    const reply = (await connect(t, server)).request('/far/later/gate');
    await server.printed('awaiting gate');
    server.child.kill('SIGTERM');
    await server.printed('stopping 0');
    server.open('gate');
    t.equal((await reply).text, 'later');
    t.has(await server.exit(), { code: 0 });
  });

  await t.test('a handler that never returns has only the grace', async (t) => {
    const server = await start(t, { config: { timeouts: { graceMs: 200 } } });
    const reply = request(server, '/far/hold/never');
    await server.printed('holding never');
    server.child.kill('SIGTERM');
    t.equal((await reply).status, 502);
    t.has(await server.exit(), { code: 0 });
  });
});

for (const drop of ['setuid', 'seteuid']) {
  t.test(`a program that calls ${drop}`, { skip: process.getuid() !== 0 && 'it needs root' }, async (t) => {
    const server = await start(t, { env: { DROP: drop } });
    const { copy, pid } = (await request(server, '/far/who')).json;
    t.equal(copy, 1);
    server.child.kill('SIGKILL');
    await t.resolves(until(() => !isRunning(pid)));
  });
}
