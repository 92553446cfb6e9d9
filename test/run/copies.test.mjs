import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { chunked, concat, connect, digest, encodeRequest, freePort, isPending, isRunning } from '../support/index.mjs';
import { MiB, noise, range, request, scratch, until, withClient, writeCut } from '../support/index.mjs';
import { cutPoints, holds } from '../support/property.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { programFile, startProgram } from './support.mjs';

const OFFLOAD = ['--offload', 'GET /reports/*', '--offload', '/files/:name', '--workers'];

async function start(t, flags, copies, env) {
  const [dir, otherPort] = [scratch(t), await freePort('127.0.0.1')];
  const args = [...flags, String(copies), programFile('copies.cjs')];
  const server = await startProgram(t, args, { env: { DIR: dir, TMPDIR: dir, OTHER_PORT: otherPort, ...env } });
  const printed = (pattern) => until(() => pattern.test(server.stdout), `${pattern} on standard output`);
  for (let copy = 1; copy < copies; copy++) await printed(new RegExp(`up ${copy}`));
  const open = (name) => fs.writeFileSync(path.join(dir, name), '');
  return Object.assign(server, { dir, otherPort, printed, open });
}

t.test('--offload', async (t) => {
  const server = await start(t, OFFLOAD, 2);

  await t.test('takes the requests that match, and no others, also on one connection', async (t) => {
    const client = await connect(t, server);
    const expected = [
      ['GET /', 0],
      ['GET /reports/a/b?x=1', 1],
      ['POST /reports/a', 0],
      ['GET /%72eports/a', 1],
      ['DELETE /files/a', 1],
      ['GET /files/a/b', 0],
    ];
    const facts = { remoteAddress: '127.0.0.1', remotePort: client.socket.localPort, localPort: server.port };
    for (const [line, copy] of expected) {
      const [method, target] = line.split(' ');
      t.has((await client.request(target, { method })).json, { copy, facts: { ...facts, port: server.port } }, line);
    }
    t.equal(String(await (await connect(t, { host: '127.0.0.1', port: server.otherPort })).rest()), 'copy 0');
  });

  await t.test('no other request waits for one that is offloaded', async (t) => {
    const blocked = request(server, '/reports/a?block=gate');
    await server.printed(/blocked 1/);
    t.equal((await request(server, '/')).json.copy, 0);
    t.ok(await isPending(blocked));
    server.open('gate');
    t.equal((await blocked).json.copy, 1);
  });

  await t.test('pipelined requests for both, cut anywhere, are answered in order', async (t) => {
    const kinds = fc.record({ offloaded: fc.boolean(), framing: fc.constantFrom('sized', 'chunked', 'head') });
    await holds(t, 30, [fc.array(kinds, { minLength: 1, maxLength: 6 }), cutPoints], (requests, cuts) =>
      withClient(server, async (client) => {
        // A body that would be taken for a request, if its end were missed.
        const bodyOf = (index) => `GET /reports/${index} HTTP/1.1\r\nHost: x\r\n\r\n`;
        const encoded = requests.map(({ offloaded, framing }, index) => {
          const target = `${offloaded ? '/files/a' : '/a'}?echo`;
          if (framing === 'head') return encodeRequest(target, { method: 'HEAD' });
          if (framing === 'sized') return encodeRequest(target, { body: bodyOf(index) });
          const head = encodeRequest(target, { method: 'PUT', headers: { 'Transfer-Encoding': 'chunked' } });
          return concat(head, chunked([bodyOf(index)]));
        });
        await writeCut(client, concat(...encoded), cuts);
        for (const [index, { offloaded, framing }] of requests.entries()) {
          const { headers, text } = await client.reply({ method: framing === 'head' ? 'HEAD' : 'GET' });
          if (Number(headers.copy) !== Number(offloaded) || text !== (framing === 'head' ? '' : bodyOf(index)))
            return false;
        }
        return true;
      }),
    );
  });

  await t.test('a large body goes there and back', async (t) => {
    const body = noise(40 * MiB);
    t.equal(digest((await request(server, '/files/a?echo', { body })).body), digest(body));
  });

  await t.test('an upgraded connection stays with its copy', async (t) => {
    const client = await connect(t, server);
    client.send('/reports/live', { headers: { Connection: 'Upgrade', Upgrade: 'x' } });
    t.has(await client.head(), { status: 101, headers: { copy: '1' } });
    client.write('GET / HTTP/1.1\r\n');
    t.equal(await client.readUntil('\r\n'), 'GET / HTTP/1.1');
  });

  await t.test('a copy that dies costs its own request, and the next waits for its replacement', async (t) => {
    const [first, before] = [(await request(server, '/')).json, (await request(server, '/reports/a')).json];
    t.equal((await request(server, '/reports/a?die')).status, 502);
    await until(() => !isRunning(before.pid));
    t.has((await request(server, '/reports/a')).json, { copy: 1, count: 1 });
    t.has((await request(server, '/')).json, { pid: first.pid, count: first.count + 1 });
    await server.logged(/copy 1 was killed by SIGKILL, and is started again/);
  });

  await t.test("at SIGTERM only the first copy's handler runs, and offloaded requests finish", async (t) => {
    const idle = await connect(t, server);
    const { pid } = (await idle.request('/reports/a')).json;
    const slow = request(server, '/reports/a?block=last');
    await server.printed(/blocked 1[^]*blocked 1/);
    server.child.kill('SIGTERM');
    t.equal(await idle.closed(), '');
    t.notMatch(server.stdout, 'closed 0');
    server.open('last');
    t.equal((await slow).json.copy, 1);
    const { code, stdout } = await server.exit();
    t.equal(code, 0);
    t.same(stdout.match(/^(stopping|closed) \d/gm).sort(), ['closed 0', 'stopping 0']);
    t.notOk(isRunning(pid));
  });
});

t.test('offloaded requests over TLS go round a busy copy, and none outlives a first that is killed', async (t) => {
  const { ca, own } = certificates(t);
  const config = path.join(scratch(t, { 'run.json': '{ "timeouts": { "graceMs": 200 } }' }), 'run.json');
  const server = await start(t, ['--config', config, ...OFFLOAD], 3, { KEY: own.key, CERT: own.cert });
  const [slow, quick] = [await secureClient(t, server, { ca }), await secureClient(t, server, { ca })];
  slow.send('/reports/a?block=never');
  await server.printed(/blocked \d/);
  const free = 3 - Number(/blocked (\d)/.exec(server.stdout)[1]);
  for (const round of range(3)) {
    t.has((await quick.request('/reports/a')).json, { copy: free, facts: { encrypted: true } }, `round ${round}`);
  }
  server.child.kill('SIGKILL');
  // The copies hold its output open.
  await t.resolves(server.exit());
});

t.test('a port that a preloaded module opens belongs to the first copy', async (t) => {
  const port = await freePort();
  const dir = scratch(t, {
    'exporter.cjs': `require('http').createServer((req, res) => res.end(process.env.PENTALOOP_WORKER_ID)).listen(${port});`,
  });
  const server = await start(t, OFFLOAD, 2, { NODE_OPTIONS: `--require ${dir}/exporter.cjs` });
  t.equal((await request(server, '/reports/a')).json.copy, 1);
  t.equal((await request({ host: '127.0.0.1', port }, '/')).text, '0');
});

const CARRIERS = {
  'header:Session-Id': (sid) => ['/', { headers: { 'session-id': sid } }],
  'cookie:sid': (sid) => ['/', { headers: { Cookie: `xsid=1; sid=${sid}; z=2` } }],
  'query:sid': (sid) => [`/?xsid=1&sid=${sid}`],
};

for (const [sticky, carry] of Object.entries(CARRIERS)) {
  t.test(`--sticky ${sticky}`, async (t) => {
    const server = await start(t, ['--sticky', sticky, '--workers'], 3);
    // As from a proxy, all clients come on one connection.
    const shared = await connect(t, server);
    const sessions = [];
    // A copy gets none before it has joined, nor while it is slow to take them.
    await until(async () => {
      t.equal((await shared.request('/?issue')).status, 103);
      sessions.push((await shared.reply()).json);
      return sessions.length >= 12 && new Set(sessions.map(({ copy }) => copy)).size === 3;
    }, 'sessions to be spread over all copies');
    for (const { sid, copy } of sessions.reverse()) {
      // A reply that only speaks of a session does not move it.
      await request(server, `/?mention=${sid}`);
      t.has((await shared.request(...carry(sid))).json, { copy, known: true });
      t.has((await request(server, ...carry(sid))).json, { copy, known: true });
    }
    const copiesFor = async (key) =>
      (await Promise.all(range(4).map(() => request(server, ...carry(key))))).map(({ json }) => json.copy);
    t.equal(new Set(await copiesFor('chosen-by-the-client')).size, 1, 'a key that nobody issued has one copy too');
    t.match(server.stderr.replace(/^pentaloop: worker \d stalled[^]*/m, ''), /^.*its own variables.*\n$/);
    server.child.kill('SIGKILL');
    await server.exit();
    t.same(fs.readdirSync(server.dir), ['node_modules'], 'a first copy that is killed leaves no file');
  });
}

t.test('--sticky ip', async (t) => {
  const server = await start(t, ['--sticky', 'ip', '--workers'], 3);
  const replies = await Promise.all(range(12).map(() => request(server, '/')));
  t.equal(new Set(replies.map(({ json }) => json.copy)).size, 1);
});

/** A connection to each of two copies. Which gets a new one depends on how promptly they run. */
async function oneToEach(t, server) {
  const clients = [];
  await until(async () => {
    const client = await connect(t, server);
    const { copy } = (await client.request('/')).json;
    if (clients[copy]) client.destroy();
    clients[copy] ??= client;
    return clients[0] && clients[1];
  }, 'both copies to get a connection');
  return clients;
}

t.test('--workers alone spreads connections, and says what that means', async (t) => {
  const server = await start(t, ['--workers'], 2, { TMPDIR: '/nonexistent' });
  const clients = await oneToEach(t, server);
  const copies = [];
  for (const client of [...clients, ...clients]) copies.push((await client.request('/')).json.copy);
  t.same(copies, [0, 1, 0, 1]);
  t.match(server.stderr, /2 copies share the traffic/);

  const slow = clients[1].request('/?block=gate');
  await server.printed(/blocked 1/);
  for (const round of range(4))
    t.equal((await request(server, '/')).json.copy, 0, `connection ${round} goes round a stuck copy`);
  server.child.kill('SIGTERM');
  await server.printed(/stopping 0/);
  t.equal(await clients[0].closed(), '');
  t.notMatch(server.stdout, 'closed 0', 'close() waits for the other copy');
  server.open('gate');
  t.equal((await slow).json.copy, 1);
  clients[1].destroy();
  t.match(await server.exit(), { code: 0, stdout: /closed 0/ });
});

t.test('a copy of --workers that dies is replaced, and gets connections again', async (t) => {
  const server = await start(t, ['--workers'], 2);
  const [, client] = await oneToEach(t, server);
  client.send('/?die');
  t.equal(await client.closed(), '');
  t.equal((await (await oneToEach(t, server))[1].request('/')).json.count, 2);
});

for (const flags of [
  ['--model', 'symped'],
  ['--sticky', 'header:Session-Id'],
]) {
  t.test(`each copy offloads, with ${flags.join(' ')}`, async (t) => {
    const server = await start(t, [...flags, ...OFFLOAD], 2);
    for (const client of await oneToEach(t, server)) t.ok((await client.request('/reports/a')).json.copy >= 2);
  });
}

t.test('--model amped takes a connection past a busy copy', async (t) => {
  const server = await start(t, ['--model', 'amped', '--workers'], 2);
  const clients = [await connect(t, server), await connect(t, server), await connect(t, server)];
  for (const client of clients) await client.request('/');
  clients[0].send('/?block=gate');
  await server.printed(/blocked \d/);
  t.equal((await clients[2].request('/')).json.copy, server.stdout.includes('blocked 0') ? 1 : 0);
  server.open('gate');
});
