// Every other suite trusts this client, so it is checked against servers that are not ours.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import t from 'tap';
import { connect, encodeRequest, outcome, request } from './client.mjs';

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}` };
}

t.test('reads what node:http sends', async (t) => {
  const peer = http.createServer((req, res) => {
    res.setHeader('Set-Cookie', ['a=1', 'b=2']);
    if (req.url === '/echo') req.pipe(res);
    else res.end('plain');
  });
  const server = await listen(t, peer);
  const client = await connect(t, server);
  const body = Buffer.alloc(1 << 20, 'abc');
  client.write(Buffer.concat([encodeRequest('/', { method: 'HEAD' }), encodeRequest('/echo', { body })]));
  t.same((await client.reply({ method: 'HEAD' })).all('set-cookie'), ['a=1', 'b=2']);
  t.ok((await client.reply()).body.equals(body), 'a chunked body');
  t.equal((await client.request('/', { headers: { Connection: 'close' } })).text, 'plain');
  t.equal(await client.closed(), '');
  t.equal((await request(server, '/echo', { version: '1.0', body: '[1]' })).json[0], 1, 'a body ended by the close');
});

t.test('refuses a reply that is cut short or malformed', async (t) => {
  const answering = (text) =>
    listen(
      t,
      net.createServer((socket) => socket.once('data', () => socket.end(text))),
    );
  t.equal(await outcome(request(await answering('HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc'), '/')), 'closed');
  for (const text of [
    'HHTTP/1.1 200 OK\r\n\r\n',
    'HTTP/1.1 200 OK\r\nA: b\nC: d\r\n\r\n',
    'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 0\r\n\r\n',
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n',
  ]) {
    await t.rejects(request(await answering(text), '/'), /malformed/);
  }
});
