import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { ask, session } from '../http2/support.mjs';
import { concat, connect, eachServer, encodeRequest, request, start } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';

const app = new URL('./apps/interim.mjs', import.meta.url);
const link = '</a.css>; rel=preload';
const put = (path, headers) => encodeRequest(path, { method: 'PUT', headers: { 'Content-Length': '4', ...headers } });
const expecting = (path) => put(path, { Expect: '100-continue' });

eachServer(t, app, { http2: true, timeouts: { bodyMs: 0 } }, (t, { server }) => {
  t.test("the status line has the app's phrase", async (t) => {
    const client = await connect(t, server);
    t.has(await client.request('/phrase'), { status: 200, reason: 'All right', text: 'body' });
    t.has(await client.request('/streamed'), { status: 299, reason: 'Fine', text: 'body' });
    t.has(await ask(await session(t, server), '/phrase'), { status: 200, text: 'body' });
  });

  t.test('interim replies keep their place among pipelined ones', async (t) => {
    const client = await connect(t, server);
    client.write(concat(encodeRequest('/streamed'), encodeRequest('/hints')));
    t.equal((await client.reply()).text, 'body');
    t.equal((await client.head()).status, 102);
    t.has(await client.head(), { status: 103, reason: 'Early Hints', headers: { link, 'x-hint': 'a' } });
    t.has(await client.reply(), { status: 200, text: 'body' });
  });

  t.test('hints do not wait for the reply', async (t) => {
    const client = await connect(t, server);
    client.write(put('/hold'));
    t.equal((await client.head()).status, 103);
    client.write('body');
    t.equal((await client.reply()).text, 'body');
  });

  t.test('HTTP/1.0 gets none', async (t) => {
    const client = await connect(t, server);
    client.write('GET /hints HTTP/1.0\r\n\r\n');
    t.equal((await client.head()).status, 200);
  });

  t.test('checkContinue invites a body, or refuses it', async (t) => {
    const client = await connect(t, server);
    client.write(expecting('/'));
    t.equal((await client.head()).status, 100);
    client.write('body');
    t.equal((await client.reply()).text, 'body');
    client.write(expecting('/refuse'));
    t.has(await client.head(), { status: 403, headers: { connection: 'close' } });
    t.match(String(await client.rest()), 'no');
  });

  t.test('the same over HTTP/2', async (t) => {
    const client = await session(t, server);
    const hints = [];
    const hinted = client.request({ ':path': '/hints' }).on('headers', (head) => hints.push(head));
    t.equal(await text(hinted), 'body');
    t.has(hints, [{ ':status': 102 }, { ':status': 103, link }]);
    const expect = (path) => client.request({ ':path': path, ':method': 'PUT', expect: '100-continue' });
    const refused = expect('/refuse').on('continue', () => t.fail('the body was invited'));
    t.equal((await once(refused, 'response'))[0][':status'], 403);
    refused.close();
    const invited = expect('/').on('continue', () => invited.end('body'));
    t.equal(await text(invited), 'body');
  });

  t.test('req.socket has the local address', async (t) => {
    const { port } = server;
    const local = ['127.0.0.1', port, { address: '127.0.0.1', family: 'IPv4', port }];
    for (const path of ['/local', '/%6cocal']) t.same((await request(server, path)).json, local);
  });
});

t.test('req.socket has the TLS details of its own connection', async (t) => {
  const { issue, root, ca, own } = certificates(t);
  const listener = ({ socket }, res) => {
    const { authorized, servername } = socket;
    const client = socket.getPeerCertificate().subject?.CN ?? null;
    res.end(JSON.stringify([authorized, client, servername, socket.getProtocol(), socket.getCipher().name]));
  };
  const server = await start(t, { listener }, { tls: { ...own.identity, ca, rejectUnauthorized: false } });
  for (const [options, expected] of [
    [
      { ...issue('alice', { issuer: root }).identity, servername: 'localhost' },
      [true, 'alice', 'localhost', 'TLSv1.3'],
    ],
    [{ maxVersion: 'TLSv1.2' }, [false, null, false, 'TLSv1.2']],
  ]) {
    const client = await secureClient(t, server, { ca, ...options });
    const { name } = client.socket.getCipher();
    t.same((await client.request('/', { headers: { Connection: 'close' } })).json, [...expected, name]);
    await client.rest();
  }
});

t.test('both ends of an IPv4 connection are plain on a dual-stack server', async (t) => {
  const listener = ({ socket }, res) => res.end(`${socket.localAddress} ${socket.localFamily} ${socket.remoteAddress}`);
  const { port } = await start(t, { listener }, { host: undefined });
  const client = await connect(t, { host: '127.0.0.1', port });
  t.equal((await client.request('/')).text, '127.0.0.1 IPv4 127.0.0.1');
});
