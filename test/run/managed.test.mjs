// The options of `serve`, in front of a program that knows nothing of them.
import { once } from 'node:events';
import fs from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { WebSocket } from 'ws';
import { ask } from '../http2/support.mjs';
import { connect, freePort, MiB, noise, range, request, scratch, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { release, supervised } from './supervised.mjs';
import { programFile, startProgram } from './support.mjs';

const TEXT = 'some text '.repeat(1000);
const HOST = '127.0.0.1';

async function behind(t, config, { flags = [], env } = {}) {
  const cwd = scratch(t, { 'config.json': JSON.stringify(config), 'public/a.css': 'a {}' });
  const server = await startProgram(t, ['--config', 'config.json', ...flags, programFile('behind.cjs')], { cwd, env });
  const second = { host: HOST, port: Number(/^second (\d+)/m.exec(server.stdout)[1]) };
  return Object.assign(server, { cwd, second });
}

for (const flags of [[], ['--offload', '/moved', '--workers', '2']]) {
  t.test(`tls and http2 ${flags[0] ?? ''}`, async (t) => {
    const { ca, own } = certificates(t);
    const server = await behind(t, { tls: own.identity }, { flags });
    const seen = { httpVersion: '1.1', encrypted: true, remoteAddress: HOST };
    const client = await secureClient(t, server, { ca, servername: 'localhost' });
    const session = http2.connect(`https://${HOST}:${server.port}`, { ca, servername: 'localhost' });
    t.teardown(() => session.destroy());
    for (const target of ['/', '/moved']) {
      t.has((await client.request(target)).json, seen);
      const stream = session.request({ ':path': target, ':authority': 'localhost', cookie: ['a=1', 'b=2'] });
      t.same(JSON.parse((await stream.toArray()).join('')), { ...seen, host: 'localhost', cookie: 'a=1; b=2' });
    }
    const replies = await Promise.all(range(20).map(() => ask(session, '/text')));
    t.ok(replies.every(({ text }) => text === TEXT));
    const upload = session.request({ ':path': '/size', ':method': 'POST' }).end(noise(3 * MiB));
    t.equal((await upload.toArray()).join(''), String(3 * MiB));

    const ws = new WebSocket(`wss://${HOST}:${server.port}`, { ca, servername: 'localhost' });
    t.teardown(() => ws.terminate());
    await once(ws, 'open');
    ws.send('hello');
    t.equal(String((await once(ws, 'message'))[0]), 'hello true');

    t.equal((await request(server.second, '/')).json.encrypted, false);
    t.match(server.stderr, /port \d+ does not get tls/);
  });
}

t.test('compress, accessLog, proxyProtocol and limits', async (t) => {
  const limits = { bodyBytes: 100, headerBytes: 1000 };
  const server = await behind(t, { compress: true, accessLog: true, proxyProtocol: true, limits });
  async function proxied(target, options) {
    const client = await connect(t, server);
    client.write('PROXY TCP4 192.0.2.7 192.0.2.1 1234 80\r\n');
    return client.request(target, options);
  }
  t.equal((await proxied('/')).json.remoteAddress, '192.0.2.7');
  for (const target of ['/text', '/packed']) {
    const { headers, body } = await proxied(target, { headers: { 'Accept-Encoding': 'gzip' } });
    t.same([headers['content-encoding'], String(gunzipSync(body))], ['gzip', TEXT], target);
  }
  t.equal((await proxied('/size', { body: 'x'.repeat(101) })).status, 413);
  t.equal((await proxied('/', { headers: { Long: 'x'.repeat(1000) } })).status, 431);
  await until(() => /192\.0\.2\.7.*\/packed/.test(server.stdout));
});

t.test('without an option, there is no limit that node lacks', async (t) => {
  const server = await behind(t, { compress: true });
  t.equal((await request(server, '/size', { body: noise(40 * MiB) })).text, String(40 * MiB));
  const client = await connect(t, server);
  client.write('GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n');
  t.equal((await client.reply()).json.host, 'a', 'a head that only the loop would refuse');
});

t.test('files and hits are served while the program is stuck', async (t) => {
  const flags = ['--static', '/assets=public', '--cache', '--admin-port', '0'];
  const server = await behind(t, {}, { flags });
  t.equal((await request(server, '/fresh')).text, '1');
  t.has((await request(server, '/assets/none')).json, { httpVersion: '1.1' }, 'a miss goes on to the program');
  const stuck = request(server, '/stuck');
  await until(() => /stuck/.test(server.stdout));
  t.equal((await request(server, '/assets/a.css')).text, 'a {}');
  t.match(await request(server, '/fresh'), { text: '1', headers: { 'cache-status': /hit/ } });
  t.match(await (await fetch(`${server.admin.url}/metrics`)).text(), /^pentaloop_cache_hits_total 1$/m);
  fs.writeFileSync(path.join(server.cwd, 'gate'), '');
  t.equal((await stuck).text, 'free');
});

for (const flags of [[], ['--supervise']]) {
  t.test(`the admin port counts the loop's connections and timeouts ${flags}`, async (t) => {
    const config = { timeouts: { bodyMs: 50, idleMs: 600_000 } };
    const server = await behind(t, config, { flags: ['--admin-port', '0', ...flags] });
    const stats = async () => (await request(server.admin, '/stats')).json;
    const [slow, kept] = [await connect(t, server), await connect(t, server)];
    await kept.request('/');
    await until(async () => (await stats()).connections === 2, 'both connections');
    t.has(await stats(), { accepted: 2, timeouts: 0 });
    slow.write('POST /size HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n');
    await t.resolves(until(async () => (await stats()).timeouts === 1));
    t.match((await request(server.admin, '/metrics')).text, /^pentaloop_connections_accepted_total 2$/m);
  });
}

/** All that comes back to a client that sends one request from the address `from`, and then its FIN. */
async function askAndEnd({ port }, target, from = HOST) {
  const socket = net.connect({ host: HOST, port, localAddress: from });
  let text = '';
  socket.on('data', (bytes) => (text += bytes)).on('error', () => {});
  socket.end(`GET ${target} HTTP/1.1\r\nHost: a\r\n\r\n`);
  await until(() => socket.closed);
  return text;
}

t.test("files and hits heed the server's blockList", async (t) => {
  const flags = ['--static', '/assets=public', '--cache', '--workers', '2', '--model', 'amped'];
  const server = await behind(t, {}, { flags, env: { BLOCKED: '127.0.0.2' } });
  await askAndEnd(server, '/fresh');
  t.match(await askAndEnd(server, '/fresh'), /^cache-status: .*hit/im);
  t.match(await askAndEnd(server, '/assets/a.css'), 'a {}');
  for (const target of ['/fresh', '/assets/a.css', '/'])
    t.notMatch(await askAndEnd(server, target, '127.0.0.2'), 'HTTP');
});

t.test('with --sticky, a client that half-closes is answered', async (t) => {
  const server = await behind(t, {}, { flags: ['--workers', '2', '--sticky', 'ip'] });
  t.match(await askAndEnd(server, '/late'), /^HTTP\/1.1 200 [^]*late$/);
  t.match(await askAndEnd(server, '/slow'), /first [^]*second\r\n0+\r\n\r\n$/);
});

for (const flags of [[], ['--supervise']]) {
  t.test(`another server takes the port while a request is under way ${flags}`, async (t) => {
    const server = await behind(t, { compress: true }, { flags, env: { FIRST: await freePort(HOST) } });
    const old = askAndEnd(server, '/again');
    await until(() => /again/.test(server.stdout));
    t.equal((await request(server, '/')).text, 'new');
    t.match(await old, /^HTTP\/1.1 200 [^]*old$/);
    await until(() => /first closed/.test(server.stdout));
    t.equal((await request(server, '/')).text, 'new', "the first server's end is not the second's");
  });
}

t.test('no request reaches a closed server while its supervisor is slow to hear of that', async (t) => {
  const env = { FIRST: await freePort(HOST), NODE_OPTIONS: `--require "${programFile('slow-supervisor.cjs')}"` };
  const server = await behind(t, { compress: true }, { flags: ['--supervise'], env });
  const old = askAndEnd(server, '/again');
  await until(() => /again/.test(server.stdout));
  t.equal((await request(server, '/')).text, 'new');
  t.match(await old, /old$/);
  t.match(server.stdout, /the supervisor is slow/);
});

t.test('a server hears of a connection that came and went as it began to listen', async (t) => {
  const cwd = scratch(t, {
    'app.cjs': `const server = require('node:http').createServer();
server.on('connection', () => console.log('connection'));
server.listen(0, '${HOST}', () => {
  const connect = \`require('node:net').connect(\${server.address().port}, '${HOST}').end().unref()\`;
  require('node:child_process').execFileSync(process.execPath, ['-e', connect]);
  console.log('listening', String(server.address().port));
});`,
  });
  const server = await startProgram(t, ['--model', 'amped', '--workers', '1', 'app.cjs'], { cwd });
  t.ok(await until(() => /^connection$/m.test(server.stdout), 'the event', 10_000));
});

t.test('the option port names the server', async (t) => {
  const port = await freePort(HOST);
  const server = await behind(t, { port, static: { '/': 'public' } }, { env: { SECOND: port } });
  t.equal((await request(server.second, '/a.css')).text, 'a {}');
  t.has((await request(server, '/a.css')).json, { httpVersion: '1.1' });
});

t.test('the program ends as under node', async (t) => {
  const exits = await behind(t, { compress: true });
  t.equal((await request(exits, '/last')).text, 'last');
  t.equal((await exits.exit()).code, 3);

  const lets = await behind(t, { compress: true });
  t.equal((await request(lets, '/unref')).text, 'still here');
  t.equal((await lets.exit()).code, 0);

  const closes = await behind(t, { compress: true });
  const [idle, busy] = [await connect(t, closes), await connect(t, closes)];
  const ws = new WebSocket(`ws://${HOST}:${closes.port}`);
  await Promise.all([once(ws, 'open'), idle.request('/')]);
  busy.send('/size', { method: 'POST', headers: { 'Content-Length': 4, Expect: '100-continue' } });
  t.equal((await busy.head()).status, 100);
  closes.child.kill('SIGTERM');
  t.equal(await idle.closed(), '');
  busy.write('body');
  t.equal((await busy.reply()).text, '4');
  ws.send('open');
  t.equal(String((await once(ws, 'message'))[0]), 'open undefined', "a WebSocket is the program's to close");
  t.notMatch(closes.stdout, /closed/);
  ws.close();
  t.match(await closes.exit(), { code: 0, stdout: /closed/ });
});

for (const flags of [['--cache'], ['--workers', '2', '--sticky', 'ip']]) {
  t.test(`supervised with ${flags.join(' ')}, no request fails`, async (t) => {
    const server = await supervised(t, { flags });
    const load = server.load();
    for (const [command, name] of [
      ['reload', 'two'],
      ['restart', 'three'],
    ]) {
      await load.advance();
      t.match(await server.deploy(command, release(name)), { code: 0 });
      t.equal((await server.who())[0], name);
    }
    await load.advance();
    await load.check(t);
    await server.noted('end two');
    server.child.kill('SIGTERM');
    t.equal((await server.exit()).code, 0);
  });
}

t.test('supervised, files are served while the program is replaced', async (t) => {
  const config = { static: { '/files': '.' }, timeouts: { handlerMs: 1500 } };
  const server = await supervised(t, { config });
  const kept = await connect(t, server);
  await kept.request('/');
  const gated = `require('node:fs').appendFileSync('notes', 'loading\\n'); while (!require('node:fs').existsSync('gate'));`;
  const restarted = server.deploy('restart', gated + release('two'));
  await server.noted('loading');
  t.equal((await request(server, '/files/config.json')).status, 200);
  const waiting = kept.request('/');
  server.write('gate');
  t.match((await waiting).text, /^two /);
  t.match(await restarted, { code: 0 });

  t.equal((await request(server, '/kill')).status, 500);
  t.match((await kept.request('/')).text, /^two /);
  t.equal((await request(server, '/spin')).status, 504);
  await until(async () => (await request(server, '/')).status === 200);
});
