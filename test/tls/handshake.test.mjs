import { once } from 'node:events';
import net from 'node:net';
import { Duplex } from 'node:stream';
import nodeTls from 'node:tls';
import t from 'tap';
import {
  Client,
  concat,
  connect,
  encodeRequest,
  lacking,
  range,
  request,
  start,
  underModels,
  until,
  writeCut,
} from '../support/index.mjs';
import { certificates, httpApp, runProgram, secureClient, subjectOf, tcpApp } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const serve = (t, tls, more, app = httpApp) =>
  start(t, app, { model: 'sped', tls: { ...own.identity, ...tls }, ...more });

/** A TLS client whose records go through `send(raw, bytes)`, which may cut, join or change them. */
async function meddled(t, server, send, options) {
  const raw = net.connect({ host: '127.0.0.1', port: server.port, noDelay: true });
  t.teardown(() => raw.destroy());
  await once(raw, 'connect');
  const socket = new Duplex({
    read() {},
    write: (bytes, _, done) => void Promise.resolve(send(raw, bytes)).then(() => done()),
  });
  raw
    .on('data', (bytes) => socket.push(bytes))
    .on('error', () => {})
    .on('close', () => socket.push(null));
  return new Client(nodeTls.connect({ socket, ca, ...options }));
}

await t.test('curl and openssl s_client, with a chain and an RSA key', { skip: lacking('curl') }, async (t) => {
  const middle = issue('middle', { issuer: root, signs: true });
  const server = await serve(t, issue('rsa', { issuer: middle, rsaBits: 2048 }).identity);
  for (const flags of [['--tls-max', '1.2'], ['--tlsv1.3'], ['--http1.0']]) {
    const args = ['-qsS', '--noproxy', '*', '--cacert', root.certFile, ...flags, server.url];
    t.same(await runProgram('curl', args), { code: 0, stdout: 'hello', stderr: '' }, flags.join(' '));
  }
  const args = ['s_client', '-connect', `127.0.0.1:${server.port}`, '-CAfile', root.certFile, '-verify_return_error'];
  for (const version of ['-tls1_2', '-tls1_3']) {
    const last = encodeRequest('/', { headers: { Connection: 'close' } });
    const { code, stdout } = await runProgram('openssl', [...args, version, '-ign_eof', '-msg'], last);
    t.equal(code, 0);
    t.match(stdout, /Verification: OK/);
    t.match(stdout, /hello[^]*<<< .* close_notify/, `${version} ends with close_notify`);
  }
  const old = await runProgram('openssl', [...args, '-tls1_1', '-cipher', 'ALL:@SECLEVEL=0']);
  t.match(old.stderr, /alert protocol version/);
});

await t.test('SNI', async (t) => {
  const named = (name, host) => issue(name, { issuer: root, names: `DNS:${host}` });
  const [shop, any] = [named('shop', 'shop.example.test'), named('any', '*.example.test')];
  const sni = {
    'Shop.example.test': shop.identity,
    '*.example.test': { keyFile: any.keyFile, certFile: any.certFile },
  };
  const server = await serve(t, { sni });
  const expected = { 'SHOP.example.test': 'shop', 'a.example.test': 'any', 'a.b.example.test': 'server', '': 'server' };
  for (const [servername, subject] of Object.entries(expected)) {
    const options = { ca, servername, checkServerIdentity() {}, ALPNProtocols: ['http/1.1'] };
    const client = await secureClient(t, server, options);
    t.same([subjectOf(client), client.socket.alpnProtocol], [subject, 'http/1.1'], servername);
    const again = await secureClient(t, server, { ...options, session: await client.session });
    t.ok(again.socket.isSessionReused());
  }
});

await t.test('client certificates', async (t) => {
  const alice = issue('alice', { issuer: root }).identity;
  const stranger = issue('stranger').identity;
  const who = async (server, options) =>
    (await (await secureClient(t, server, { ca, ...options })).request('/who')).json;

  await underModels(t, ['sped', 'seda'], async (t, variant) => {
    const server = await serve(t, { ca, sni: { localhost: own.identity } }, variant.options);
    for (const options of [{ maxVersion: 'TLSv1.2' }, {}, { servername: 'localhost' }]) {
      await t.rejects(who(server, options), 'none');
      await t.rejects(who(server, { ...options, ...stranger }), "another authority's");
      const client = await secureClient(t, server, { ca, ...options, ...alice });
      const headers = { host: 'localhost', 'content-length': '4' };
      t.strictSame((await client.request('/who', { body: 'body' })).json, {
        subject: 'CN=alice',
        headers,
        body: 'body',
      });
      t.equal((await client.request('/staged/there')).text, 'CN=alice there');
      const resumed = await who(server, { ...options, session: await client.session });
      t.equal(resumed.subject, 'CN=alice', 'a ticket carries it');
    }
    t.equal(server.stats().requests, 9, 'the others never reached the app');
  });

  const lenient = await serve(t, { ca, rejectUnauthorized: false });
  for (const [identity, subject] of [
    [alice, 'CN=alice'],
    [stranger, 'nobody'],
    [{}, 'nobody'],
  ]) {
    const client = await secureClient(t, lenient, { ca, ...identity });
    t.equal((await client.request('/who')).json.subject, subject);
    t.equal((await who(lenient, { session: await client.session })).subject, subject, 'and when resumed');
  }
  t.equal((await who(await serve(t, { ca, requestCert: false }), alice)).subject, 'nobody');
  const tcp = await secureClient(t, await serve(t, { ca }, {}, tcpApp), { ca, ...alice });
  t.equal(await tcp.line(), 'hello CN=alice plainly');
});

await t.test('what is refused', async (t) => {
  const server = await serve(t, { minVersion: 'TLSv1.3' });
  await t.rejects(secureClient(t, server, { ca, maxVersion: 'TLSv1.2' }), /alert protocol version/);
  await t.rejects(secureClient(t, server, { ca, ALPNProtocols: ['h3'] }), /no application protocol/);
  t.match(await request(server, '/'), { status: 400, text: 'This port speaks TLS.\n' });

  let corrupts = false;
  const client = await meddled(t, server, (raw, bytes) => raw.write(corrupts ? concat(bytes).fill(0, 9, 20) : bytes));
  t.equal((await client.request('/')).text, 'hello');
  corrupts = true;
  await t.rejects(client.request('/'), /BAD_RECORD_MAC/);
  await until(() => server.stats().connections === 0);
  t.match(server.stats(), { requests: 1, bufferBytes: 0 });

  const full = await serve(t, {}, { limits: { connections: 1 } });
  await secureClient(t, full, { ca });
  await t.rejects(secureClient(t, full, { ca }), { code: 'ECONNRESET' }, 'past limits.connections');
});

await t.test('a handshake has a timeout, however its bytes trickle', async (t) => {
  const server = await serve(t, {}, { timeouts: { handshakeMs: 200 } }, tcpApp);
  // Not awaited: the timeout's reset may come before this thread has seen them connect.
  const [silent, slow] = range(2).map(() => new Client(net.connect(server.port, '127.0.0.1').setNoDelay()));
  t.teardown(() => [silent, slow].forEach((client) => client.destroy()));
  slow.write(Buffer.from('1603011000', 'hex'));
  const timer = setInterval(() => slow.write('\x01'), 50);
  t.teardown(() => clearInterval(timer));
  t.same([await silent.closed(), await slow.closed()], ['', '']);
  t.equal(server.stats().timeouts, 2);
});

await t.test('records may be cut anywhere', async (t) => {
  const client = await meddled(t, await serve(t), (raw, bytes) => writeCut(raw, bytes, [1, 4, 5, 6, bytes.length - 1]));
  t.equal((await client.request('/')).text, 'hello');
});

await t.test('a request may come in one packet with the end of the handshake', async (t) => {
  const flights = [];
  const client = await meddled(t, await serve(t), (raw, bytes) => {
    flights.push(bytes);
    if (flights.length === 1) raw.write(bytes);
    if (flights.length > 1 && concat(flights.slice(1)).length > 30_000) raw.write(concat(flights.splice(1)));
  });
  t.equal((await client.request('/', { headers: { Padding: 'x'.repeat(30_000) } })).text, 'hello');
});

await t.test('TLS starts behind a PROXY header', async (t) => {
  const headers = ['PROXY TCP4 192.0.2.1 192.0.2.9 56324 443\r\n'];
  const server = await serve(t, {}, { proxyProtocol: true });
  const client = await meddled(t, server, (raw, bytes) => raw.write(concat(headers.splice(0), bytes)));
  t.equal((await client.request('/address')).text, '192.0.2.1');
});

await t.test('a crowd of handshakes does not go before an open connection', async (t) => {
  // The loop runs on this thread, so it finds all the hellos and the request in one turn.
  const crowd = [];
  const app = { http: () => String(crowd.filter((client) => client.socket.bytesRead > 0).length) };
  const server = await serve(t, {}, {}, app);
  const open = await secureClient(t, server, { ca });
  const hello = await new Promise((resolve) => meddled(t, server, (_, bytes) => resolve(bytes)));
  for (let count = 0; count < 100; count++) crowd.push(await connect(t, server));
  await until(() => server.stats().connections === 102);
  for (const client of crowd) client.write(hello);
  await open.request('/');
  const answered = Number((await open.request('/')).text);
  t.ok(answered < 100, `two requests were served while ${answered} hellos were`);
  const firstBytes = await Promise.all(crowd.map(async (client) => (await client.read(1))[0]));
  t.same(firstBytes, range(100).fill(0x16), 'and all of those are answered');
});
