import t from 'tap';
import { chunked, concat, connect, eachServer, encodeRequest, MiB, outcome, overrides } from '../support/index.mjs';
import { request, until } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const limits = { headerBytes: 2048, bodyBytes: 100_000 };
const { http2 } = overrides.options;
/** HTTP/2 has four fields in place of the request line and Host, whose names count too. */
const pseudoBytes = http2 ? 27 : 0;

function headOfSize(sizeBytes) {
  const padded = (padBytes) => encodeRequest('/', { headers: { 'X-Pad': 'p'.repeat(padBytes) } });
  return padded(sizeBytes - pseudoBytes - padded(0).length);
}

t.test('sizes', (t) =>
  eachServer(t, httpApp, { limits }, async (t, { server, journal }) => {
    const bystander = await connect(t, server);

    async function refuses(t, bytes, status) {
      const client = await connect(t, server);
      client.write(bytes);
      t.equal((await client.reply()).status, status);
      client.end();
      t.equal(await client.closed(), '');
      t.equal((await bystander.request('/')).text, 'hello');
    }

    t.test('what is at a limit is served', async (t) => {
      bystander.write(headOfSize(limits.headerBytes));
      t.equal((await bystander.reply()).text, 'hello');
      t.equal((await bystander.request('/echo', { body: 'b'.repeat(limits.bodyBytes) })).body.length, limits.bodyBytes);
    });

    t.test('a head past the limit', (t) => refuses(t, headOfSize(limits.headerBytes + 8), 431));
    t.test('a head that never ends', (t) => refuses(t, headOfSize(MiB).subarray(0, -4), 431));
    t.test('a long request line', (t) => refuses(t, encodeRequest(`/${'a'.repeat(3000)}`), http2 ? 431 : 414));

    t.test('a length past the limit, without waiting for the body', async (t) => {
      for (const extra of [{}, { Expect: '100-continue' }]) {
        const headers = { 'Content-Length': limits.bodyBytes + 1, ...extra };
        await refuses(t, encodeRequest('/echo', { method: 'POST', headers }), 413);
      }
    });

    t.test('the 413 reaches a client that is still sending', (t) =>
      refuses(t, encodeRequest('/echo', { body: Buffer.alloc(2 * MiB) }), 413),
    );

    t.test('a chunked body that grows past the limit', async (t) => {
      const client = await connect(t, server);
      const head = encodeRequest('/read?id=grown', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
      client.write(concat(head, '1\r\na\r\n'));
      await journal.seen('reading', { id: 'grown' });
      client.write(chunked([Buffer.alloc(60_000), Buffer.alloc(60_000)]));
      t.equal((await client.reply()).status, 413);
      t.equal((await journal.seen('read', { id: 'grown' })).code, 'ERR_BODY_TOO_LARGE');
    });
  }),
);

t.test('connections, counted across workers', (t) =>
  eachServer(t, httpApp, { limits: { connections: 3 } }, async (t, { server }) => {
    const clients = [];
    while (clients.length < 3) {
      clients.push(await connect(t, server));
      t.equal((await clients.at(-1).request('/')).status, 200);
    }
    t.equal(await outcome(request(server, '/')), http2 ? 'closed' : 503);
    t.ok(await until(() => server.stats().refusals === 1));
    clients.pop().destroy();
    await until(() => server.stats().connections === 2);
    t.equal((await request(server, '/')).status, 200, 'a freed place is taken');
    for (const client of clients) t.equal((await client.request('/')).status, 200);

    t.test('the default limits', async (t) => {
      t.equal((await clients[0].request('/', { headers: { Cookie: 'c'.repeat(30_000) } })).status, 200);
      t.equal((await clients[0].request('/', { headers: { Cookie: 'c'.repeat(33_000) } })).status, 431);
      const headers = { 'Content-Length': 32 * MiB + 1 };
      t.equal((await clients[1].request('/echo', { method: 'POST', headers })).status, 413);
    });
  }),
);
