import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import WebSocket from 'ws';
import { servesHttp2 } from '../../dist/supervisor/http2.js';
import { digest, eachModel, lacking, MiB, noise, request, scratch, startProbed, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { app, ask, session } from './support.mjs';

const { ca, own } = certificates(t);
const tls = own.identity;
const run = promisify(execFile);
const chosen = async (t, server, offer = ['h2', 'http/1.1']) =>
  (await secureClient(t, server, { ca, ALPNProtocols: offer })).socket.alpnProtocol;

await eachModel(t, async (t, variant) => {
  const file = path.join(scratch(t), 'access.log');
  const { server } = await startProbed(t, app, { ...variant.options, tls, accessLog: { file } });
  const client = await session(t, server, { ca });
  t.equal((await ask(client, '/version')).text, '2.0');
  t.equal(digest((await ask(client, '/pipe', { body: noise(3 * MiB) })).body), digest(noise(3 * MiB)));
  t.ok(await until(() => fs.readFileSync(file, 'utf8').includes('"GET /version HTTP/2.0" 200 3 ')));

  const socket = new WebSocket(server.url.replace('https', 'wss'), { ca });
  t.teardown(() => socket.terminate());
  await once(socket, 'open');
  socket.send('echo');
  t.equal(String(await once(socket, 'message')).split(',')[0], 'echo');
});

await t.test('what is offered', async (t) => {
  const serve = async (options) => (await startProbed(t, app, { model: 'sped', tls, ...options })).server;
  t.equal(await chosen(t, await serve({}), ['http/1.1']), 'http/1.1');
  t.equal(await chosen(t, await serve({ http2: false })), 'http/1.1');
  t.equal(await chosen(t, await serve({ tls: { ...tls, alpn: ['http/1.1'] } })), 'http/1.1');
  t.equal(await chosen(t, await serve({ tls: { ...tls, alpn: ['h2'] } })), 'h2');
  await t.rejects(serve({ http2: true, tls: { ...tls, alpn: ['http/1.1'] } }), /needs h2 in tls.alpn/);
  await t.rejects(serve({ http2: false, tls: { ...tls, alpn: ['h2'] } }), /cannot have h2/);
  const plain = await serve({ tls: undefined });
  t.equal((await request(plain, '*', { method: 'PRI', version: '2.0' })).status, 505, 'nothing by default without TLS');
});

await t.test('a Node without the library', async (t) => {
  const lacking = () => 'does not export nghttp2_session_del';
  const said = t.capture(console, 'error');
  t.throws(() => servesHttp2({ http2: true }, lacking), {
    code: 'ERR_HTTP2_UNAVAILABLE',
    message: /nghttp2_session_del/,
  });
  t.same([servesHttp2({ tls }, lacking), servesHttp2({ tls }, lacking), said().length], [false, false, 1]);
});

await t.test('curl and h2load', { skip: lacking('curl') || lacking('h2load') }, async (t) => {
  const { server } = await startProbed(t, app, { model: 'amped', workers: 2, tls });
  const caFile = path.join(scratch(t, { ca }), 'ca');
  const curl = await run('curl', ['-sS', '--cacert', caFile, '-w', ' %{http_version}', `${server.url}/version`]);
  t.equal(curl.stdout, '2.0 2');
  const upload = path.join(scratch(t, { upload: 'x'.repeat(6 * MiB) }), 'upload');
  const early = await run('curl', [
    '-sS',
    '-m30',
    '--cacert',
    caFile,
    '--data-binary',
    `@${upload}`,
    `${server.url}/say/early`,
  ]);
  t.equal(early.stdout, 'early', 'a reply that comes before the upload has ended');
  const load = await run('h2load', ['-n5000', '-c4', '-m200', `${server.url}/`]);
  t.match(load.stdout, '5000 succeeded');
});

await t.test('Chromium loads a page, and opens a WebSocket on its port', { skip: lacking('chromium') }, async (t) => {
  const { server, journal } = await startProbed(t, app, { model: 'amped', workers: 2, tls });
  const key = createHash('sha256')
    .update(own.x509.publicKey.export({ type: 'spki', format: 'der' }))
    .digest('base64');
  const flags = [
    ...[
      '--headless',
      '--disable-gpu',
      '--no-first-run',
      '--remote-debugging-port=0',
      `--user-data-dir=${scratch(t, {})}`,
    ],
    ...['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-background-networking'],
    ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
    `--ignore-certificate-errors-spki-list=${key}`,
  ];
  const child = spawn('chromium', [...flags, `${server.url}/page`], { detached: true, stdio: 'ignore' });
  t.teardown(() => (process.kill(-child.pid, 'SIGKILL'), once(child, 'close')));
  t.equal((await until(() => journal.all('ran')[0], 'the page to report', 120_000)).id, 'h2-echo');
});
