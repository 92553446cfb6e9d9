import { once } from 'node:events';
import net from 'node:net';
import nodeTls from 'node:tls';
import { connect, createPool } from 'pentaloop/io';
import t from 'tap';
import { digest, isPending, MiB, noise, spawnNode, start, until } from '../support/index.mjs';
import { certificates, tcpApp } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const host = '127.0.0.1';
const echo = (socket) => socket.pipe(socket);

async function listen(t, server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  t.teardown(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  await once(server.listen(0, host), 'listening');
  return { port: server.address().port, sockets };
}

function peer(t, options, onSocket = echo) {
  const onSecure = (socket) => onSocket(socket.on('error', () => {}));
  return listen(t, nodeTls.createServer({ ...own.identity, allowHalfOpen: true, ...options }, onSecure));
}

async function readAll(socket) {
  const pieces = [];
  for (let piece; (piece = await socket.read());) pieces.push(piece);
  return Buffer.concat(pieces);
}

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  await t.test(`${maxVersion}: writes wait for a peer that is not reading, and all comes back`, async (t) => {
    let far;
    const { port } = await peer(t, { maxVersion }, (socket) => (far = socket));
    const socket = await connect({ host, port, tls: { ca } });
    const data = noise(16 * MiB);
    const written = Promise.all([socket.write('first'), socket.write(data), socket.end('last')]);
    t.ok(await isPending(written));
    echo(await until(() => far));
    t.equal(digest(await readAll(socket)), digest(Buffer.concat([Buffer.from('first'), data, Buffer.from('last')])));
    await written;
  });
}

await t.test('the certificate and its name are verified', async (t) => {
  const elsewhere = issue('elsewhere', { issuer: root, names: 'DNS:elsewhere.test' });
  const refusals = [
    [own, true, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT_LOCALLY'],
    [issue('self'), { ca }, 'DEPTH_ZERO_SELF_SIGNED_CERT'],
    [issue('expired', { issuer: root, days: -1 }), { ca }, 'CERT_HAS_EXPIRED'],
    [elsewhere, { ca }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [own, { ca, servername: 'elsewhere.test' }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [elsewhere, { ca, servername: '.test' }, 'ERR_INVALID_OPTION'],
  ];
  for (const [{ identity }, tls, code] of refusals) {
    const { port } = await peer(t, identity);
    await t.rejects(connect({ host, port, tls }), { code: new RegExp(`^(${code})$`) }, code);
  }
  const { port } = await peer(t, elsewhere.identity, (socket) => socket.end(String(socket.servername)));
  const nameSent = async (tls) => String(await readAll(await connect({ host, port, tls })));
  t.equal(await nameSent({ ca, servername: 'elsewhere.test.' }), 'elsewhere.test');
  t.equal(await nameSent({ rejectUnauthorized: false }), 'false', 'an address is not sent as a name');
});

await t.test('NODE_EXTRA_CA_CERTS is trusted by default', async (t) => {
  const { port } = await peer(t, {}, (socket) => socket.end('trusted'));
  const source = `require('pentaloop/io').connect({ host: '${host}', port: ${port}, tls: true })
    .then((socket) => socket.readExactly(7)).then((bytes) => process.stdout.write(bytes))`;
  const run = spawnNode(t, ['-e', source], { env: { NODE_EXTRA_CA_CERTS: root.certFile } });
  t.match(await run.exit(), { code: 0, stdout: 'trusted' });
});

await t.test('a client certificate and ALPN, to this server', async (t) => {
  const { port } = await start(t, tcpApp, { model: 'sped', tls: { ...own.identity, ca, alpn: ['echo'] } });
  const socket = await connect({
    host,
    port,
    tls: { ca, alpn: ['other', 'echo'], ...issue('bob', { issuer: root }).identity },
  });
  t.same([socket.alpn, String(await socket.readUntil('\n'))], ['echo', 'hello CN=bob echo']);
  socket.destroy();
  // In TLS 1.3 a client has finished before the server judges it.
  const refused = connect({ host, port, tls: { ca } }).then((socket) => socket.read());
  await t.rejects(refused, { code: 'ERR_TLS_FAILED', message: /certificate required/ });
});

await t.test('a peer that does not shake hands', async (t) => {
  const attempt = async (onSocket, options) => {
    const { port } = await listen(
      t,
      net.createServer((socket) => onSocket(socket.resume())),
    );
    return connect({ host, port, tls: { ca }, ...options });
  };
  await t.rejects(
    attempt((socket) => socket.write('220 plain text\r\n')),
    { code: 'ERR_TLS_FAILED' },
  );
  await t.rejects(
    attempt((socket) => socket.end()),
    { code: 'ECONNRESET' },
  );
  await t.rejects(
    attempt(() => {}, { timeoutMs: 50 }),
    { code: 'ETIMEDOUT' },
  );
  const abortion = new AbortController();
  const aborted = attempt((socket) => socket.on('data', () => abortion.abort()), { signal: abortion.signal });
  await t.rejects(aborted, { code: 'ABORT_ERR' });
  const { port } = await peer(t, { maxVersion: 'TLSv1.2' });
  await t.rejects(connect({ host, port, tls: { ca, minVersion: 'TLSv1.3' } }), { code: 'ERR_TLS_FAILED' });
});

await t.test('an end within a record is an error', async (t) => {
  const { port, sockets } = await peer(t);
  const relay = await listen(
    t,
    net.createServer((near) => {
      const far = near.pipe(net.connect(port, host)).on('error', () => {});
      far.on('data', (bytes) => (bytes.length > 4000 ? near.end(bytes.subarray(0, -1)) : near.write(bytes)));
    }),
  );
  const socket = await connect({ host, port: relay.port, tls: { ca } });
  await socket.write(noise(5000));
  await t.rejects(socket.read(), { code: 'ECONNRESET' });
  t.equal(sockets.length, 1);
});

await t.test('a pool keeps its sessions, and replaces those that end', async (t) => {
  let far;
  const { port, sockets } = await peer(t, {}, (socket) => echo((far = socket)));
  const pool = createPool({ host, port, tls: { ca } });
  t.teardown(() => pool.close());
  const ask = (text) =>
    pool.use(async (socket) => (await socket.write(`${text}\n`), String(await socket.readUntil('\n'))));
  t.same([await ask('a'), await ask('b'), sockets.length], ['a', 'b', 1]);
  await once(far.end(), 'close');
  t.same([await ask('c'), sockets.length], ['c', 2]);
});

await t.test('bad options', async (t) => {
  const bad = (message) => ({ code: 'ERR_INVALID_OPTION', message });
  t.throws(() => createPool({ host, port: 1, tls: { ca: 'nonsense' } }), bad(/tls.ca holds no certificate/));
  t.throws(() => createPool({ host, port: 1, tls: { key: own.key } }), bad(/tls.cert is missing/));
  t.throws(() => createPool({ host, port: 1, tls: 'yes' }), bad(/tls must be an object/));
  t.throws(() => createPool({ host, port: 1, tls: { verify: false } }), bad(/no option "tls.verify"/));
});
