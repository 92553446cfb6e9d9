import { once } from 'node:events';
import t from 'tap';
import { WebSocket } from 'ws';
import {
  concat,
  digest,
  eachModel,
  encodeRequest,
  KiB,
  MiB,
  noise,
  plateau,
  range,
  scratch,
  start,
  until,
  within,
} from '../support/index.mjs';
import { certificates, httpApp, secureClient, tcpApp } from './support.mjs';

const { ca, own } = certificates(t);
const tls = own.identity;
const file = noise(3 * MiB + 1);
const dir = scratch(t, { file });

await t.test('HTTP', (t) =>
  eachModel(t, async (t, variant) => {
    const server = await start(t, httpApp, { ...variant.options, tls, data: dir });
    t.equal(server.url, `https://127.0.0.1:${server.port}`);

    for (const version of ['TLSv1.2', 'TLSv1.3']) {
      await t.test(version, async (t) => {
        const client = await secureClient(t, server, { ca, maxVersion: version, ALPNProtocols: ['h3', 'http/1.1'] });
        t.same([client.socket.getProtocol(), client.socket.alpnProtocol], [version, 'http/1.1']);
        t.equal((await client.request('/')).text, 'hello');
        t.equal((await client.request('/fixed')).text, 'fixed');
        for (const size of [16 * KiB - 1, 16 * KiB + 1, 300 * KiB]) {
          const body = noise(size);
          t.equal((await client.request('/digest', { body })).text, digest(body), `${size} bytes up`);
          t.equal(digest((await client.request(`/noise/${size}`)).body), digest(body), `${size} bytes down`);
        }
        t.equal(digest((await client.request(`/stream/${MiB}`)).body), digest(noise(MiB)), 'a stream');
        await until(() => server.stats().bufferBytes === 0, 'the idle connection to hold no buffer');
      });
    }

    await t.test('more requests in one write than are taken at once', async (t) => {
      const client = await secureClient(t, server, { ca });
      const headers = { Padding: 'x'.repeat(500) };
      client.write(concat(range(300).map((n) => encodeRequest(`/echo/${n}`, { headers }))));
      const texts = [];
      while (texts.length < 300) texts.push((await client.reply()).text);
      t.same(texts, range(300).map(String));
    });

    await t.test('files, whole and in part, between other replies', async (t) => {
      const client = await secureClient(t, server, { ca });
      const part = encodeRequest('/file', { headers: { Range: 'bytes=70000-170000' } });
      client.write(concat(encodeRequest('/file'), encodeRequest('/'), part));
      for (const body of [file, 'hello', file.subarray(70_000, 170_001)]) {
        t.equal(digest((await client.reply()).body), digest(body));
      }
    });

    await t.test('a client that reads late, and has said close_notify, gets all of its reply', async (t) => {
      const client = await secureClient(t, server, { ca, allowHalfOpen: true });
      client.socket.pause();
      client.end(encodeRequest(`/noise/${8 * MiB}`));
      await until(() => server.stats().bufferBytes > 0, 'the socket to fill');
      await plateau(() => server.stats().bufferBytes, 50);
      client.socket.resume();
      t.equal(digest((await client.reply()).body), digest(noise(8 * MiB)));
      t.same([await client.closed(), client.error], ['', undefined]);
    });

    await t.test('WebSocket', async (t) => {
      const ws = new WebSocket(`wss://127.0.0.1:${server.port}/`, { ca });
      t.teardown(() => ws.terminate());
      const next = async (event) => (await within(once(ws, event), event))[0];
      await next('open');
      ws.send(file);
      t.equal(digest(await next('message')), digest(file));
      ws.send('who');
      t.equal(String(await next('message')), 'nobody', 'what is published is encrypted too');
      ws.close(1000);
      t.equal(await next('close'), 1000);
    });

    await t.test('a ticket from one worker is good at all of them', async (t) => {
      for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
        const first = await secureClient(t, server, { ca, maxVersion });
        const workers = new Set([(await first.request('/worker')).text]);
        const session = await first.session;
        const wanted = variant.model === 'symped' || variant.model === 'mp' ? 2 : 1;
        await until(async () => {
          const next = await secureClient(t, server, { ca, maxVersion, session });
          t.ok(next.socket.isSessionReused(), maxVersion);
          return workers.add((await next.request('/worker')).text).size >= wanted;
        });
      }
    });
  }),
);

await t.test('TCP', (t) =>
  eachModel(t, async (t, variant) => {
    const server = await start(t, tcpApp, { ...variant.options, tls: { ...tls, alpn: ['echo/2', 'echo/1'] } });
    t.equal(server.url, `tls://127.0.0.1:${server.port}`);
    const client = await secureClient(t, server, { ca, allowHalfOpen: true, ALPNProtocols: ['echo/1', 'echo/2'] });
    t.equal(await client.line(), 'hello nobody echo/2', 'the server speaks first, and its order of protocols decides');
    const lines = `${'long'.repeat(100_000)}\n${range(500).join('\n')}\n`;
    client.end(lines);
    t.equal(digest(await client.rest()), digest(`${lines}bye\n`), 'close_notify is a half-close');

    const other = await secureClient(t, server, { ca });
    t.equal(await other.line(), 'hello nobody plainly');
    await server.close();
    t.same([await other.closed(), other.error], ['', undefined]);
  }),
);
