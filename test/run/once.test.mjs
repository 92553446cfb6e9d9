// Whatever `node` would do once happens once, however many copies there are.
import { fork } from 'node:child_process';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import t from 'tap';
import { connect, freePort, isRunning, request, root, runCli, scratch, until } from '../support/index.mjs';
import { startProgram } from './support.mjs';

const OFFLOAD = ['--offload', '/far', '--workers', '2'];
/** `/far?CODE` runs that code in the extra copy, and `/?CODE` in the first. */
const BASE = `
  const copy = process.env.PENTALOOP_WORKER_ID;
  const marks = new Set();
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const server = http.createServer(async (req, res) =>
    res.end(JSON.stringify((await eval(decodeURIComponent(req.url.split('?')[1]))) ?? null)));
  const say = () => copy === '0' && console.log('listening', server.address().port);
  const listen = (then) => server.listen(0, '127.0.0.1', () => (say(), then?.()));`.replaceAll('\n', ' ');
const HEADS = {
  cjs: `const fs = require('node:fs'), http = require('node:http'), timers = require('node:timers'), promises = require('node:timers/promises');`,
  mjs: `import * as fs from 'node:fs'; import http from 'node:http'; import * as timers from 'node:timers'; import * as promises from 'node:timers/promises';`,
};
HEADS.cts = HEADS.cjs;

/** Line n of `source` is line n of the program. */
async function start(t, source, { kind = 'cjs', flags = OFFLOAD, files, env } = {}) {
  const dir = scratch(t, { [`app.${kind}`]: HEADS[kind] + BASE + source, ...files });
  const server = await startProgram(t, [...flags, `app.${kind}`], { cwd: dir, env });
  const ask = async (target, code) => (await request(server, `${target}?${encodeURIComponent(code)}`)).json;
  const far = (code) => ask('/far', code);
  const replace = async () => {
    const pid = await far('process.pid');
    process.kill(pid, 'SIGKILL');
    await until(() => !isRunning(pid));
  };
  const read = (name) => fs.readFileSync(path.join(dir, name), 'utf8');
  return Object.assign(server, { dir, near: (code) => ask('/', code), far, replace, read });
}

const TIMERS = `
  setInterval(() => marks.add('interval'), 1);
  (function again() { setTimeout(() => (marks.add('again'), again()), 1); })();
  timers.setInterval(() => marks.add('node:timers'), 1);
  (async () => { for (;;) { await promises.setTimeout(1); marks.add('promise'); } })();
  (async () => { for await (const _ of promises.setInterval(1)) marks.add('iterator'); })();
  (async () => { for (;;) { await promises.scheduler.wait(1); marks.add('scheduler'); } })();
  (async () => { for (;;) { await sleep(1); marks.add('sleep'); } })(); (async function tick() { await sleep(1); marks.add('recursion'); tick(); })();
  setTimeout(() => marks.add('early'), 1);
  (async () => {
    await sleep(30);
    await promises.setTimeout(10);
    let polls = 0;
    await new Promise((resolve) => { const poll = setInterval(() => ++polls === 3 && (clearInterval(poll), resolve()), 5); });
    setInterval(() => marks.add('after await'), 1);
    setTimeout(listen, 5, async () => {
      setInterval(() => marks.add('listening'), 1);
      while (!fs.existsSync('go')) await fs.promises.stat('.');
      setInterval(() => marks.add('after a request'), 1);
      globalThis.isUp = true;
    });
  })();`;

for (const kind of ['cjs', 'mjs']) {
  t.test(`background timers fire only in the first copy, as ${kind}`, async (t) => {
    const server = await start(t, TIMERS, { kind });
    await Promise.all([server.far('1'), server.near('1')]);
    fs.writeFileSync(path.join(server.dir, 'go'), '');
    await until(async () => (await server.near('marks.size')) === 12 && (await server.far('globalThis.isUp')));
    // A timer of the request, which comes due after all of those.
    t.same(await server.far('sleep(20).then(() => [...marks])'), []);
    const named = () => [...server.stderr.matchAll(/app\.[cm]js:(\d+)/g)].map(([, line]) => Number(line));
    await until(() => named().includes(19));
    t.same(
      named().sort((a, b) => a - b),
      [1, 2, 3, 4, 5, 6, 7, 9, 15, 17, 19],
    );
    t.match(server.stderr, /each copy has its own variables[^]*these timers run only in the first copy/);
    await server.replace();
    t.same(await server.far('sleep(20).then(() => [...marks])'), [], 'nor in a replacement');
  });
}

t.test("a timer that the start sets at a socket's event does not fire, though a request has come first", async (t) => {
  const sockets = [];
  const database = net.createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(0, '127.0.0.1');
  await once(database, 'listening');
  t.teardown(() => database.close());
  const source = `require('node:net').connect(${database.address().port}, '127.0.0.1').once('data', () => {
    setInterval(() => marks.add('interval'), 1);
    globalThis.isUp = true;
  }); listen();`;
  const server = await start(t, source);
  (await until(() => sockets[0])).write('hello');
  await server.logged(/only in the first copy: \S+app\.cjs:2/);
  await server.far('1');
  (await until(() => sockets[1])).write('hello');
  await until(() => server.far('globalThis.isUp'));
  t.same(await server.far('sleep(20).then(() => [...marks])'), []);
});

t.test('promises are not tracked once the start is over', async (t) => {
  const server = await start(t, `import { executionAsyncId } from 'node:async_hooks'; await sleep(1); listen();`, {
    kind: 'mjs',
  });
  const isPlain = 'Promise.resolve().then(executionAsyncId).then((id) => id === 0)';
  await t.resolves(until(async () => (await server.near(isPlain)) && server.far(isPlain), 'no hook', 20_000));
});

t.test("a timer of a TypeScript program is named by its source's line", async (t) => {
  const files = { 'job.ts': 'const ms: number = 1000;\n\nsetInterval(() => {}, ms);' };
  const server = await start(t, `require('./job.ts'); listen();`, { kind: 'cts', files });
  t.equal((await server.logged(/only in the first copy: \S+job\.ts:(\d+)/))[1], '3');
});

t.test('timersEverywhere', async (t) => {
  const source = `setInterval(() => fs.appendFileSync('ticks', copy), 5); listen();`;
  const server = await start(t, source, { flags: ['--timers-everywhere', ...OFFLOAD] });
  await until(() => fs.existsSync(path.join(server.dir, 'ticks')) && /0.*1/.test(server.read('ticks')));
  t.notMatch(server.stderr, 'only in the first');
});

t.test("a library's timer fires, and the lines name sources and what each copy starts", async (t) => {
  const map = { version: 3, sources: ['job.ts'], names: [], mappings: 'AAMA' };
  const files = {
    'node_modules/pool/index.js': 'exports.swept = 0; setInterval(() => exports.swept++, 1);',
    'job.js': `setInterval(() => {}, 1000);\n//# sourceMappingURL=job.js.map`,
    'job.js.map': JSON.stringify(map),
  };
  const source = `const pool = require('pool'); require('./job.js');
    const child = require('node:child_process').spawn('sleep', ['60']);
    process.on('SIGTERM', () => (child.kill(), process.exit())); listen();`;
  const server = await start(t, source, { files });
  await until(() => server.far('pool.swept'));
  await server.logged(/only in the first copy: \S+job\.ts:7\. /);
  await server.logged(/each copy starts its own: a child process at \S+app\.cjs:2\. /);
  const pid = await server.far('child.pid');
  server.child.kill('SIGTERM');
  await t.resolves(until(() => !isRunning(pid)));
});

t.test('a start gets past a flag that a timer sets, and past a wait between two servers', async (t) => {
  const server = await start(
    t,
    `(async () => {
    let isReady = false;
    setTimeout(() => (isReady = true), 20);
    while (!isReady) await sleep(5);
    http.createServer().listen(0, '127.0.0.1');
    await sleep(400);
    listen();
  })();`,
  );
  t.equal(await server.far('copy'), '1');
});

const FILES = `(async () => {
  const { promisify } = require('node:util');
  const outcomes = (globalThis.outcomes = []);
  const attempt = async (step) => outcomes.push(await (async () => step())().then(() => 'ok', (error) => error.code));
  if (fs.existsSync('app.pid')) throw new Error('it is running already');
  fs.writeFileSync('app.pid', String(process.pid));
  const forms = {
    sync: (name, ...args) => fs[name + 'Sync'](...args),
    callback: (name, ...args) => promisify(fs[name])(...args),
    promise: (name, ...args) => fs.promises[name](...args),
  };
  for (const [form, call] of Object.entries(forms)) {
    await attempt(() => call('writeFile', form + '.written', copy));
    await attempt(() => call('appendFile', form + '.appended', copy));
    await attempt(() => call('unlink', form + '.missing'));
    await attempt(() => call('writeFile', form + '.taken', copy, { flag: 'wx' }));
    await attempt(() => call('writeFile', form + '.taken', copy, { flag: 'wx' }));
    await attempt(() => call('mkdir', form + '.folder'));
    await attempt(() => call('writeFile', form + process.pid + '.tmp', copy));
    await attempt(() => call('rename', form + process.pid + '.tmp', form + '.renamed'));
  }
  const fd = fs.openSync('fd.written', 'wx'); fs.writeSync(fd, copy); fs.closeSync(fd);
  const handle = await fs.promises.open('handle.written', 'w'); await handle.writeFile(copy); await handle.close();
  await new Promise((resolve) => fs.createWriteStream('stream.written').end(copy, resolve));
  fs.writeFileSync('probe', 'x'); outcomes.push(fs.readFileSync('probe', 'utf8')); fs.unlinkSync('probe');
  const own = fs.mkdtempSync('own'); fs.writeFileSync(own + '/a', 'y'); outcomes.push(fs.readFileSync(own + '/a', 'utf8'));
  fs.rmSync(own, { recursive: true });
  for (const name of fs.readdirSync('uploads')) fs.unlinkSync('uploads/' + name);
  fs.rmSync('work' + copy, { recursive: true, force: true }); fs.mkdirSync('work' + copy);
  fs.writeFileSync('brief', '', { flag: 'wx' }); fs.unlinkSync('brief');
  globalThis.log = fs.createWriteStream('log', { flags: 'a' });
  listen(() => fs.promises.writeFile('late.written', copy));
})();`;

t.test('what the start does to a path is done once, and each copy gets the outcome', async (t) => {
  const server = await start(t, FILES, { files: { 'uploads/stale': '' } });
  const expected = await server.near('outcomes');
  t.same(expected.slice(0, 8), ['ok', 'ok', 'ENOENT', 'ok', 'EEXIST', 'ok', 'ok', 'ok']);
  t.same(await server.far('outcomes'), expected);
  await server.far(`fs.writeFileSync('uploads/new', ''), fs.writeFileSync('sync.missing', 'new')`);
  await server.replace();
  t.same(await server.far('outcomes'), expected, 'a replacement too');
  const names = fs.readdirSync(server.dir);
  const written = names.filter((name) => /\.(written|appended|taken|renamed)$/.test(name));
  t.same(written.map(server.read), Array(16).fill('0'));
  t.same(
    names.filter((name) => /^own|^probe|tmp$/.test(name)),
    [],
  );
  t.equal(server.read('app.pid'), String(server.child.pid));
  t.same([fs.readdirSync(path.join(server.dir, 'uploads')), server.read('sync.missing')], [['new'], 'new']);
  await server.far(`fs.writeFileSync('sync.written', copy), new Promise((resolve) => log.write(copy, resolve))`);
  t.same([server.read('sync.written'), server.read('log')], ['1', '1'], 'what a request writes is real');
});

t.test('each listen() and bind() ends as in the first copy', async (t) => {
  const taken = net.createServer().listen(0, '127.0.0.1');
  const peer = dgram.createSocket('udp4').bind(0, '127.0.0.1');
  await Promise.all([once(taken, 'listening'), once(peer, 'listening')]);
  t.teardown(() => (taken.close(), peer.close()));
  const source = `
    if (fs.existsSync('app.sock')) fs.unlinkSync('app.sock');
    http.createServer((req, res) => res.end(copy)).listen('app.sock');
    const udp = require('node:dgram').createSocket('udp4').on('message', (text) => marks.add(String(text)));
    udp.once('error', (error) => (marks.add('udp ' + error.code), udp.bind(0, '127.0.0.1', () => udp.setBroadcast(true))));
    udp.bind(${peer.address().port}, '127.0.0.1');
    server.once('error', (error) => (marks.add(error.code), server.listen(Number(process.env.NEXT) + Number(copy), '127.0.0.1', say)));
    server.listen(${taken.address().port}, '127.0.0.1');`;
  const server = await start(t, source, { env: { NEXT: await freePort('127.0.0.1') } });
  const facts = '[[...marks].sort(), server.address(), udp.address()]';
  t.same(await server.far(facts), await server.near(facts));
  t.same(await server.far('[copy, [...marks].sort()]'), ['1', ['EADDRINUSE', 'udp EADDRINUSE']]);
  const client = await connect(t, { path: path.join(server.dir, 'app.sock') });
  t.equal((await client.request('/far')).text, '1');

  peer.on('message', (_text, from) => peer.send('answer', from.port, from.address));
  await server.far(`udp.send('question', ${peer.address().port}, '127.0.0.1')`);
  await t.resolves(
    until(() => server.far(`marks.has('answer')`)),
    'a copy can still ask over UDP',
  );
});

const SAVING = `
  const save = (when) => (console.log(when, copy), fs.writeFileSync('saved', JSON.stringify([...marks])));
  for (const event of ['exit', 'beforeExit']) process.on(event, () => save(event));
  process.on('SIGHUP', async () => (await fs.promises.writeFile('dump', copy), console.log('SIGHUP', copy)));
  process.on('uncaughtException', () => (save('error'), process.exit(1)));
  const lasting = new Set();
  server.on('upgrade', (req, socket) => (lasting.add(socket), socket.write('HTTP/1.1 101 Go\\r\\nCopy: ' + copy + '\\r\\n\\r\\n')));
  for (const signal of ['SIGTERM', 'SIGUSR2']) process.on(signal, () => {
    save(signal);
    for (const socket of lasting) socket.destroy();
    server.close(() => save('closed'));
  });
  listen();`;

t.test("no handler saves a copy's memory, and the shutdown drains", async (t) => {
  const server = await start(t, SAVING);
  await server.near(`marks.add('note'), save('request')`);
  await server.far(`void setImmediate(() => { throw new Error(); })`);
  await server.logged(/copy 1 exited with code 1/);
  t.equal(server.read('saved'), '["note"]');
  const pid = await server.far('process.pid');
  server.child.kill('SIGHUP');
  await until(() => /SIGHUP 0/.test(server.stdout) && /SIGHUP 1/.test(server.stdout));
  t.equal(server.read('dump'), '0');

  const [upgraded, stream] = [await connect(t, server), await connect(t, server)];
  upgraded.send('/far', { headers: { Connection: 'Upgrade', Upgrade: 'x' } });
  const events = `res.writeHead(200, { 'Content-Type': 'text/event-stream' }).flushHeaders(), new Promise(() => {})`;
  stream.send(`/far?${encodeURIComponent(events)}`);
  t.has([await upgraded.head(), await stream.head()], [{ headers: { copy: '1' } }, { status: 200 }]);
  const slow = server.far(
    `console.log('begun'), (async () => { while (!fs.existsSync('go')) await sleep(5); return copy; })()`,
  );
  await until(() => server.stdout.includes('begun'));
  // As systemd does.
  for (const each of [pid, server.child.pid]) process.kill(each, 'SIGTERM');
  await Promise.all([upgraded.closed(), stream.closed()]);
  fs.writeFileSync(path.join(server.dir, 'go'), '');
  t.equal(await slow, '1');
  const { code, stdout } = await server.exit();
  t.equal(code, 0);
  t.same(stdout.match(/^(SIGTERM|closed|beforeExit|exit) \d/gm), ['SIGTERM 0', 'closed 0', 'beforeExit 0', 'exit 0']);
  t.equal(server.read('saved'), '["note"]');
});

t.test('NODE_APP_INSTANCE', async (t) => {
  for (const [given, expected] of [
    [undefined, ['0', '1']],
    ['0', ['0', '1001']],
    ['1', ['1', '2001']],
  ]) {
    const server = await start(t, 'listen();', { env: { NODE_APP_INSTANCE: given } });
    const code = 'process.env.NODE_APP_INSTANCE';
    t.same([await server.near(code), await server.far(code)], expected);
    t.equal(await server.far('typeof process.send'), 'undefined');
  }
});

t.test("the parent hears of one start, and what each copy's requests send", async (t) => {
  const source = `listen(() => process.send({ port: server.address().port }, () => process.send('ready')));`;
  const cwd = scratch(t, { 'app.cjs': HEADS.cjs + BASE + source });
  const child = fork(path.join(root, 'dist/cli/main.js'), ['run', ...OFFLOAD, 'app.cjs'], {
    cwd,
    silent: true,
    execArgv: [],
  });
  t.teardown(() => child.kill('SIGKILL'));
  const heard = [];
  child.on('message', (message) => heard.push(message));
  const { port } = await until(() => heard[0]);
  await request({ host: '127.0.0.1', port }, '/far?process.send({copy})');
  await until(() => heard.at(-1).copy);
  t.same(heard, [{ port }, 'ready', { copy: '1' }]);
});

t.test('the first copy runs the offloaded requests of a server that no extra copy has', async (t) => {
  const server = await start(t, `if (copy === '0') listen();`);
  t.equal(await server.far('copy'), '0');
  await server.logged(/no extra copy has opened port \d+/);
  t.equal(await server.far('copy'), '0');
});

t.test(
  'an unreferenced server lets the program end, also while the first copy takes its offloaded requests',
  async (t) => {
    const server = await start(t, `if (copy === '0') listen();`);
    t.equal(await server.far('copy'), '0');
    await server.far('void server.unref().closeAllConnections()').catch(() => {});
    await until(() => server.child.exitCode !== null);
    t.equal(server.child.exitCode, 0);
  },
);

t.test('an added copy with a WebSocket goes on serving, and keeps no other from retiring', async (t) => {
  const files = {
    'clock.cjs': `const { hrtime } = process; globalThis.ahead = 0;
      process.hrtime = Object.assign((since) => since ? hrtime(since) : hrtime().map((part, at) => at ? part : part + ahead), hrtime);`,
  };
  const source = `server.on('upgrade', (req, socket) => socket.write('HTTP/1.1 101 Go\\r\\nCopy: ' + copy + '\\r\\n\\r\\n')); listen();`;
  const server = await start(t, source, { files, env: { NODE_OPTIONS: '--require ./clock.cjs' } });
  const block = async (gate) => {
    const wait = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)';
    const pid = server.far(`console.log('${gate}'); while (!fs.existsSync('${gate}')) ${wait}; process.pid`);
    await until(() => server.stdout.includes(gate));
    return () => (fs.writeFileSync(path.join(server.dir, gate), ''), pid);
  };
  const [freeFirst, freeSecond] = [await block('gate1'), await block('gate2')];
  const client = await connect(t, server);
  client.send('/far', { headers: { Connection: 'Upgrade', Upgrade: 'x' } });
  t.equal((await client.head()).headers.copy, '3');
  const pid = await freeSecond();
  await server.near('ahead = 60');
  await until(() => !isRunning(pid), 'the idle copy to retire');
  t.equal(await server.far('copy'), '3');
  await freeFirst();
});

t.test('a pattern with a parameter that is part of a segment is refused', async (t) => {
  const cwd = scratch(t, { 'app.cjs': '' });
  for (const pattern of ['GET /x/:name.xlsx', 'GET /x/a-:name', 'GET /x/{name}']) {
    const { code, stderr } = await runCli(t, ['run', '--offload', pattern, 'app.cjs'], { cwd });
    t.ok(code > 0 && stderr.includes('write "GET /x/:name"'), stderr);
  }
  t.equal((await runCli(t, ['run', '--offload', 'POST /items:batch', 'app.cjs'], { cwd })).code, 0);
});
