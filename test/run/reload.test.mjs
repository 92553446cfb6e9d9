import { once } from 'node:events';
import fs from 'node:fs';
import http2 from 'node:http2';
import path from 'node:path';
import t from 'tap';
import { connect, isPending, isRunning, request, root, runCli, scratch, spawnNode, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { operate, release, supervised } from './supervised.mjs';
import { startProgram } from './support.mjs';

// One of them mostly waits.
t.jobs = 2;

t.test('a release that throws, exits or never listens is refused', async (t) => {
  const server = await supervised(t);
  const [, pid] = await server.who();
  const broken = [
    ['throw new Error("no config")', /exited with code 1: Error: no config\n +at .*app\.js:1/],
    ['const = 1', /SyntaxError/],
    [`${release('two')} throw new Error('after listen')`, /after listen/],
    ['', /exited with code 0/],
    ['setInterval(() => {}, 1000)', new RegExp(`did not listen on port ${server.port} within 10000 ms`)],
  ];
  for (const [source, stderr] of broken) {
    t.match(await server.deploy('reload', source), { code: 1, stderr }, source);
    t.same(await server.who(), ['one', pid, '0']);
  }
});

for (const flags of [[], ['--workers', '2'], ['--workers', '2', '--offload', '/soon/*']]) {
  t.test(`reload and restart lose no request: ${flags.join(' ')}`, async (t) => {
    const server = await supervised(t, { flags });
    const kept = await connect(t, server);
    await kept.request('/');
    const load = server.load();
    for (const [command, name] of Object.entries({ reload: 'two', restart: 'three' })) {
      await load.advance();
      t.match(await server.deploy(command, release(name)), { code: 0, stderr: /^$/ });
      t.equal((await server.who())[0], name, 'the command returns when the new release serves');
      t.match((await kept.request('/')).text, name, 'an idle connection has moved');
    }
    await load.advance();
    await load.check(t);
    const lives = server.notes().filter((note) => /^(start|end) /.test(note));
    t.same(lives, ['start one', 'start two', 'end one', 'end two', 'start three']);
  });
}

t.test('under --sticky, the old release finishes its requests', async (t) => {
  const server = await supervised(t, { flags: ['--workers', '2', '--sticky', 'ip'] });
  const slow = request(server, '/wait/gate');
  await server.noted('wait gate');
  t.match(await server.deploy('reload', release('two')), { code: 0 });
  t.equal((await server.who())[0], 'two');
  server.write('gate');
  t.match((await slow).text, /^one /);
  await server.noted('end one');
});

t.test('SIGTERM waits for requests, but not for event streams and WebSockets', async (t) => {
  const server = await supervised(t, { config: { timeouts: { graceMs: 100_000 } } });
  const [slow, events, upgraded, split] = await Promise.all([1, 2, 3, 4].map(() => connect(t, server)));
  split.write('POST /soon HTTP/1.1\r\nHost: a\r\nTransfer-Enc');
  await events.request('/', { method: 'HEAD' });
  const stream = events.request('/events/a');
  upgraded.send('/', { headers: { Connection: 'Upgrade', Upgrade: 'x' } });
  await upgraded.head();
  const pending = slow.request('/wait/gate');
  await Promise.all([server.noted('wait gate'), server.noted('events a')]);
  t.match(await server.deploy('reload', release('two')), { code: 0 });
  t.equal((await stream).text, 'data: 1\n\n', 'the stream is ended in good order');
  split.write('oding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n');
  t.match((await split.reply()).text, /^one /, 'a request that had begun stays');
  t.notOk(server.notes().includes('end one'));
  server.write('gate');
  t.match((await pending).text, /^one /);
  for (const client of [slow, split]) t.match((await client.request('/')).text, /^two /, 'and then it moves');
  await server.noted('end one');
  await t.resolves(upgraded.closed());
});

t.test('a TLS connection is told to close with its next reply', async (t) => {
  const { ca, own } = certificates(t);
  const source = (name) => release(name, '{ key: process.env.KEY, cert: process.env.CERT }');
  const config = { timeouts: { graceMs: 100_000 } };
  const server = await supervised(t, { source: source('one'), config, env: { KEY: own.key, CERT: own.cert } });
  const client = await secureClient(t, server, { ca });
  await client.request('/');
  t.match(await server.deploy('reload', source('two')), { code: 0 });
  t.match(await client.request('/'), { text: /^one /, headers: { connection: 'close' } });
  await server.noted('end one');
  t.equal((await (await secureClient(t, server, { ca })).request('/throw')).status, 500);
  t.match((await (await secureClient(t, server, { ca })).request('/')).text, /^two /);
});

t.test('every port survives, and SIGKILL leaves nothing', async (t) => {
  const source = (name) => `const fs = require('fs');
    const say = (label) => function () { console.log(label, this.address().port); };
    require('net').createServer((socket) => socket.end('${name}')).listen(0, '127.0.0.1', say('tcp'));
    require('http2').createServer((req, res) => res.end('${name}')).listen(0, '127.0.0.1', say('h2'));
    fs.rmSync('app.sock', { force: true });
    const local = require('http').createServer((req, res) => res.end('${name}')).listen('app.sock');
    process.on('SIGTERM', () => { local.close(); fs.unlinkSync('app.sock'); });
    ${release(name)}`;
  const server = await supervised(t, { source: source('one'), flags: ['--admin-port', '0'] });
  const urlOf = (label) => `http://127.0.0.1:${new RegExp(`^${label} (\\d+)`, 'm').exec(server.stdout)[1]}`;
  const file = path.join(server.cwd, 'app.sock');
  for (const [command, name] of Object.entries({ reload: 'two', restart: 'three' })) {
    const old = http2.connect(urlOf('h2'));
    await once(old, 'remoteSettings');
    const told = once(old, 'goaway');
    t.match(await server.deploy(command, source(name)), { code: 0 });
    await told;
    const session = http2.connect(urlOf('h2'));
    t.equal((await session.request().toArray()).join(''), name);
    session.close();
    t.equal(String(await (await connect(t, { url: urlOf('tcp') })).rest()), name);
    t.equal((await request({ url: `unix:${file}` }, '/')).text, name);
    t.equal((await request(server.admin, '/readyz')).text, 'ready\n');
  }
  const [, pid] = await server.who();
  server.child.kill('SIGKILL');
  await server.exit();
  await until(() => !isRunning(pid));
  t.notOk(fs.existsSync(file));
});

t.test('a program may find a free port by listening on it first', async (t) => {
  const source = (name) => `const probe = require('net').createServer().listen(0, '127.0.0.1', () => {
    const { port } = probe.address();
    setTimeout(() => probe.close(() => { ${release(name, '{ port }')} }), 50);
  });`;
  const server = await supervised(t, { source: source('one') });
  t.equal((await server.who())[0], 'one');
});

t.test('a restart that fails brings the old code back', async (t) => {
  const server = await supervised(t, { flags: ['--workers', '2', '--offload', '/soon/*'] });
  const load = server.load();
  await load.advance();
  t.match(await server.deploy('restart', 'throw new Error("no config")'), { code: 1, stderr: /no config/ });
  await load.advance();
  t.ok((await load.check(t)).every(({ text }) => text.startsWith('one ')));
});

t.test('a release behind a link', async (t) => {
  const cwd = scratch(t, { '1/app.js': release('one'), '2/app.js': release('two') });
  const link = path.join(cwd, 'current');
  const point = (name) => (fs.symlinkSync(name, `${link}.new`), fs.renameSync(`${link}.new`, link));
  point('1');
  const server = operate(t, await startProgram(t, ['--supervise', 'app.js'], { cwd: link, env: { PWD: link } }), link);
  await server.who();
  point('2');
  t.equal((await request(server, '/exit')).status, 500);
  t.equal((await server.who())[0], 'one', 'a crash is no deployment');
  t.match(await server.command('reload'), { code: 0 });
  t.equal((await server.who())[0], 'two');
});

t.test('a server answers only its own user', { skip: process.getuid() !== 0 && 'it takes root' }, async (t) => {
  const server = await supervised(t);
  const asNobody = (code) => {
    const load = (name) => `require(${JSON.stringify(path.join(root, 'dist', name))})`;
    const start = `const { askServer } = ${load('monitoring/control.js')}, { control } = ${load('bridge/control.js')};`;
    return spawnNode(t, ['-e', `${start} process.setuid(65534); ${code}`]).exit();
  };
  t.match(await asNobody(`askServer(${server.child.pid}, 'reload')`), { code: 1, stderr: /answers only its own user/ });
  const unchecked = `new net.Socket({ fd: control.connect(${server.child.pid}) }).on('error', () => {})
    .on('data', (bytes) => console.log(String(bytes))).write('{"name":"reload"}\\n')`;
  t.match(await asNobody(unchecked), { code: 0, stdout: /^$/ });
  t.same(server.notes(), ['start one']);
});

t.test('--wait-ready', async (t) => {
  const source = (name) => `${release(name)}
    const timer = setInterval(() => require('fs').existsSync('${name}') && (process.send('ready'), clearInterval(timer)), 5);`;
  const server = await supervised(t, { source: source('one'), flags: ['--wait-ready'] });
  server.write('one');
  const reloaded = server.deploy('reload', source('two'));
  await until(() => server.stdout.match(/listening/g).length === 2);
  for (let count = 0; count < 10; count++) t.equal((await server.who())[0], 'one');
  t.ok(await isPending(reloaded));
  server.write('two');
  t.match(await reloaded, { code: 0 });
  t.equal((await server.who())[0], 'two');
});

t.test('the commands say what is wrong, and send no signal', async (t) => {
  const cwd = scratch(t, { 'app.js': release('one') });
  const [plain, other] = [
    await startProgram(t, ['app.js'], { cwd }),
    spawnNode(t, ['-e', 'setInterval(() => {}, 1e3)']),
  ];
  const ask = ({ child }) => runCli(t, ['reload', String(child.pid)]);
  // Its control socket opens a little after it listens.
  await until(async () => /needs .*--supervise/.test((await ask(plain)).stderr));
  t.match(await ask(other), { code: 1, stderr: /^pentaloop: No server .* has the PID \d+\n$/ });
  t.ok(isRunning(other.child.pid));
  t.match(await runCli(t, ['restart', 'app.js']), { code: 2, stderr: /by its number/ });
  fs.writeFileSync(path.join(cwd, 'config.json'), '{ "timeouts": { "handlerMs": 100 } }');
  for (const flags of [['--wait-ready'], ['--max-memory', '1G'], ['--config', 'config.json']]) {
    t.match(await runCli(t, ['run', ...flags, 'app.js'], { cwd }), { code: 2, stderr: /needs --supervise/ });
  }
});
