import { once } from 'node:events';
import t from 'tap';
import { concat, connect, digest, eachServer, encodeRequest, KiB, MiB, noise } from '../support/index.mjs';
import { plateau, range, request, until, writeCut } from '../support/index.mjs';
import { frame, handshake, open, readFrame, socketsApp, upgraded } from './client.mjs';

const limits = { frameBytes: 2 * MiB };

function handshakes(t, { server, journal }) {
  t.test('the handshake', async (t) => {
    const ws = await open(t, server, '/?id=a&protocol=two', { protocols: ['one', 'two'], perMessageDeflate: true });
    t.same([ws.protocol, ws.extensions, ws.headers['set-cookie']], ['two', '', ['a=1', 'b=2']]);
    t.same(JSON.parse(await ws.ask('/about')), { id: 'a', address: '127.0.0.1' });
    t.equal((await request(server, '/')).text, 'page', 'the fixed route on that path still answers');
    t.equal((await request(server, '/', { headers: { Connection: 'Upgrade', Upgrade: 'h2c' } })).text, 'page');
  });

  t.test('refusals', async (t) => {
    for (const [status, target, headers] of [
      [401, '/private'],
      [403, '/response'],
      [429, '/reply'],
      [500, '/false'],
      [500, '/?protocol=unoffered'],
      [426, '/', { 'Sec-WebSocket-Version': '8' }],
      [400, '/', { 'Sec-WebSocket-Key': 'short' }],
    ]) {
      const client = await connect(t, server);
      client.write(concat(handshake(target, headers), encodeRequest('/')));
      t.equal((await client.reply()).status, status, target);
      t.equal(await client.closed(), '', 'what follows is not taken for a request');
    }
  });

  t.test('requests before the upgrade, and frames behind it, in one write', async (t) => {
    const client = await connect(t, server);
    const headers = { Connection: 'keep-alive, upgrade', Upgrade: 'WebSocket' };
    client.end(concat(encodeRequest('/slow'), handshake('/', headers), frame(0x81, 'early')));
    t.equal((await client.reply()).text, 'slow');
    t.equal((await client.head()).headers['sec-websocket-accept'], 's3pPLMBiTxaQ9kYGzzhZRbK+xOo=');
    t.same(await readFrame(client), [0x81, 'early']);
    t.equal(await client.closed(), '');
  });

  t.test('a client that leaves during upgrade gets both open and close', async (t) => {
    const client = await connect(t, server);
    client.write(handshake('/gate?id=left'));
    await journal.seen('upgrading', { id: 'left' });
    client.reset();
    journal.open('left');
    await journal.seen('close', { id: 'left', code: 1006 });
    t.same(journal.events({ id: 'left' }), ['upgrading', 'open', 'close']);
  });
}

function messages(t, { server, journal }) {
  t.test('text and bytes of every length come back as they went', async (t) => {
    const ws = await open(t, server);
    const texts = ['', 'plain', '\ufeffé€😀', '😀€'.repeat(100_000)];
    const sent = [...texts, ...[0, 125, 126, 65_535, 65_536, 65_537, 2 * MiB].map((size) => noise(size, size))];
    for (const message of sent) ws.send(message);
    const summary = (message) => [typeof message, digest(message)];
    t.same((await ws.take(sent.length)).map(summary), sent.map(summary));
  });

  t.test('each message is awaited before the next, on one worker', async (t) => {
    const ws = await open(t, server);
    for (const message of ['/sleep 20', '/call up', ...range(300).map(() => '/worker')]) ws.send(message);
    const [slept, called, ...workers] = await ws.take(302);
    t.same([slept, called, new Set(workers).size], ['slept', 'UP', 1]);
  });

  t.test('fragments cut inside a character, with a ping between, a byte at a time', async (t) => {
    const client = await upgraded(t, server);
    await writeCut(client, concat(frame(0x01, [0xe2]), frame(0x89, 'hi'), frame(0x8a), frame(0x80, [0x82, 0xac])));
    t.same(await readFrame(client), [0x8a, 'hi']);
    t.same(await readFrame(client), [0x81, '€']);
  });

  t.test('a client that does not read holds the sender back', async (t) => {
    const ws = await open(t, server, '/?id=flood');
    ws.pause();
    ws.send('/flood 400');
    t.ok((await journal.seen('full', { id: 'flood' })).bufferedBytes >= 256 * KiB);
    t.ok((await plateau(() => journal.all('full', { id: 'flood' }).at(-1).left, 100)) > 100);
    ws.resume();
    t.equal((await ws.take(401)).at(-1), 'done');
    await until(async () => (await ws.ask('/buffered')) === '0');
  });

  t.test('misuse is named, and the connection goes on', async (t) => {
    const codes = (await (await open(t, server)).ask('/misuse')).replaceAll('ERR_', '').split(' ');
    const invalid = ['PAYLOAD', 'CLOSE', 'CLOSE', 'TOPIC', 'TOPIC', 'PAYLOAD'].map((name) => `INVALID_${name}`);
    t.same(codes, [...invalid, 'FRAME_TOO_LARGE']);
  });
}

function closes(t, { server, journal }) {
  t.test('the client closes, after the reply to its last message', async (t) => {
    const ws = await open(t, server, '/?id=client');
    ws.send('/sleep 20');
    ws.close(3001, 'tschüß');
    t.same([await ws.closed(), ws.inbox], [[3001, 'tschüß'], ['slept']]);
    await journal.seen('close', { id: 'client', code: 3001, reason: 'tschüß' });
  });

  t.test('the app closes', async (t) => {
    const ws = await open(t, server, '/?id=app');
    ws.send('/bye enough');
    ws.send('ignored');
    t.same([await ws.closed(), ws.inbox], [[4000, 'enough'], ['last']]);
    await journal.seen('close', { id: 'app', code: 4000, reason: 'enough' });
  });

  t.test('without a code, and without a frame', async (t) => {
    (await open(t, server, '/?id=bare')).close();
    (await upgraded(t, server, '/?id=fin')).end();
    await journal.seen('close', { id: 'bare', code: 1005 });
    await journal.seen('close', { id: 'fin', code: 1006 });
  });

  t.test('bad frames close with their codes, after what came before', async (t) => {
    const huge = Buffer.from([0x82, 0xff, 0, 0, 0, 0, 0, 0x20, 0, 1, 1, 2, 3, 4]);
    for (const [code, bytes] of [
      [1002, Buffer.from([0x81, 0x01, 0x61])],
      [1002, frame(0xc1, 'compressed')],
      [1007, frame(0x81, [0xed, 0xa0, 0x80])],
      [1009, huge],
    ]) {
      const client = await upgraded(t, server, `/?id=${code}`);
      client.write(concat(frame(0x81, 'fine'), bytes, frame(0x81, 'never')));
      t.same(await readFrame(client), [0x81, 'fine']);
      t.same(await readFrame(client), [0x88, code]);
      t.equal(await client.closed(), '');
      await journal.seen('close', { id: `${code}`, code });
    }
  });

  t.test('a handler that throws closes with 1011', async (t) => {
    const ws = await open(t, server);
    ws.send('/throw');
    t.same(await ws.closed(), [1011, '']);
  });

  t.test('pings are answered while a handler waits, and so in the end is a close', async (t) => {
    const ws = await open(t, server);
    await ws.ask('/hold stuck');
    ws.ping('there?');
    t.equal(String((await once(ws, 'pong'))[0]), 'there?');
    ws.close(1000);
    t.same(await ws.closed(), [1000, '']);
    journal.open('stuck');
  });
}

t.test('WebSocket', (t) => {
  t.jobs = 3;
  return eachServer(t, socketsApp, { limits }, async (t, setup) => {
    for (const group of [handshakes, messages, closes]) group(t, setup);
    t.test('no connection is left over', (t) => t.resolves(until(() => setup.server.stats().connections === 0)));
  });
});
