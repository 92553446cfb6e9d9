import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { connect, eachServer, encodeRequest, sleep } from '../support/index.mjs';

const versions = {
  async 1.1(server, path, body = '', trailers = {}) {
    const req = http.request(server.url + path, { method: 'POST', agent: false });
    req.write(body);
    req.addTrailers(trailers);
    const [res] = await once(req.end(), 'response');
    return { status: res.statusCode, text: await text(res), trailers: { ...res.trailers } };
  },
  async '2.0'(server, path, body = '', trailers = {}) {
    const session = http2.connect(server.url);
    try {
      const stream = session.request({ ':method': 'POST', ':path': path }, { waitForTrailers: true });
      const reply = { trailers: {} };
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      stream.on('response', (head) => (reply.status = head[':status']));
      stream.on('trailers', (fields) => (reply.trailers = Object.fromEntries(Object.entries(fields))));
      reply.text = await text(stream.end(body));
      if (stream.rstCode) throw new Error('reset');
      return reply;
    } finally {
      session.destroy();
    }
  },
};

eachServer(t, new URL('apps/trailers.mjs', import.meta.url), { http2: true }, (t, { server }) => {
  for (const [version, post] of Object.entries(versions)) {
    t.test(version, async (t) => {
      const sent = { 'X-Sum': '1', 'x-list': ['a', 'b'] };
      for (const body of ['abc', 'x'.repeat(500_000)]) {
        const seen = { version, before: {}, sizeBytes: body.length, after: { 'x-sum': '1', 'x-list': 'a, b' } };
        t.strictSame(JSON.parse((await post(server, '/read', body, sent)).text), seen);
      }
      t.strictSame(JSON.parse((await post(server, '/read', 'abc')).text).after, {});
      t.strictSame(await post(server, '/known'), { status: 200, text: 'abc', trailers: { 'x-sum': '6' } });
      t.strictSame(await post(server, '/alone'), { status: 200, text: '', trailers: { 'x-sum': '0' } });
      t.has(await post(server, '/counted', 'y'.repeat(700_000)), { trailers: { 'x-count': '700000' } });
      t.equal((await post(server, '/bad')).status, 500, 'a bad one that is known ahead');
      await t.rejects(post(server, '/bad-later'), 'a bad one later cuts the reply off');
    });
  }

  t.test('trailers that arrive a byte at a time', async (t) => {
    const client = await connect(t, server);
    await client.write(encodeRequest('/read', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } }));
    for (const byte of '1\r\na\r\n0\r\nA:  1 \r\nB:\r\n\r\n') await client.write(byte).then(() => sleep(1));
    t.strictSame((await client.reply()).json.after, { a: '1', b: '' });
  });

  t.test('HTTP/1.0 gets the body alone', async (t) => {
    t.equal((await (await connect(t, server)).request('/known', { version: '1.0' })).text, 'abc');
  });
});
