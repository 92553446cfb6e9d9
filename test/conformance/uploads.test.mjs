import t from 'tap';
import { chunked, concat, connect, digest, eachServer, encodeRequest, KiB, MiB } from '../support/index.mjs';
import { noise, noisePieces, outcome, request, sleep } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const chunkedHead = (target) => encodeRequest(target, { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
const expecting = (length) => ({ method: 'POST', headers: { Expect: '100-continue', 'Content-Length': length } });
const large = noise(5 * MiB + 3);

eachServer(t, httpApp, {}, (t, { server, journal }) => {
  t.test('sizes around those of buffers', async (t) => {
    const client = await connect(t, server);
    for (const size of [1, 16 * KiB, 64 * KiB, MiB].flatMap((size) => [size - 1, size, size + 1])) {
      const body = large.subarray(0, size);
      for (const target of ['/digest', '/digest-stream'])
        t.equal((await client.request(target, { body })).text, digest(body));
    }
  });

  t.test('characters that straddle buffers', async (t) => {
    const body = 'é✓😀'.repeat(40_000);
    t.equal(digest((await request(server, '/text', { body })).json), digest(body));
  });

  t.test('chunked, with extensions and trailers', async (t) => {
    const client = await connect(t, server);
    const body = chunked(['hello ', 'chunked world'], { extension: ';name=value', trailers: 'X-Sum: 1\r\nX-B: 2\r\n' });
    client.write(concat(chunkedHead('/echo'), body, chunkedHead('/echo'), chunked([]), encodeRequest('/')));
    for (const text of ['hello chunked world', '', 'hello']) t.equal((await client.reply()).text, text);
    client.write(concat(chunkedHead('/digest'), chunked([...noisePieces(large.length, 70_001)])));
    t.equal((await client.reply()).text, digest(large));
  });

  t.test('no byte is lost by a handler that waits first, or changed in one that keeps chunks', async (t) => {
    for (const [id, body] of [
      ['small', 'abc'],
      ['large', large],
    ]) {
      const reply = request(server, `/digest-held?id=${id}`, { body });
      await journal.seen('held', { id });
      t.equal((await request(server, '/digest-kept', { body: large })).text, digest(large));
      journal.open(id);
      t.equal((await reply).text, digest(body));
    }
  });

  t.test('Expect: 100-continue is answered before the body', async (t) => {
    const client = await connect(t, server);
    t.equal((await client.request('/echo', expecting(4))).status, 100);
    client.write('body');
    t.equal((await client.reply()).text, 'body');
    for (const [target, final] of [
      ['/say/early', 200],
      ['/nowhere', 404],
    ]) {
      const { status } = await request(server, target, expecting(4));
      t.ok(status === 100 || status === final, `${target}: ${status}`);
    }
  });

  t.test('100 Continue waits for the replies before it', async (t) => {
    const client = await connect(t, server);
    client.write(concat(encodeRequest('/sleep?ms=30'), encodeRequest('/echo', expecting(4))));
    t.equal((await client.reply()).text, 'slept');
    t.equal((await client.reply()).status, 100);
    client.write('body');
    t.equal((await client.reply()).text, 'body');
  });

  t.test('a body that the handler ignores is never taken for requests', async (t) => {
    const client = await connect(t, server);
    const body = String(encodeRequest('/noted?id=inside')).repeat(20_000);
    t.equal((await client.request('/say/ignored', { body })).text, 'ignored');
    const next = client.request('/say/next');
    if ((await outcome(next)) !== 'closed') t.equal((await next).text, 'next');
    t.same(journal.all('ran', { id: 'inside' }), []);
  });

  t.test('a body that is cut short rejects its reader', async (t) => {
    for (const [id, codes] of [
      ['reset', /^ERR_CLIENT_GONE$/],
      ['end', /^ERR_(CLIENT_GONE|BAD_BODY)$/],
    ]) {
      const client = await connect(t, server);
      await client.write(concat(chunkedHead(`/read?id=${id}`), '5\r\nab'));
      await journal.seen('reading', { id });
      await sleep(10);
      client[id]();
      t.match((await journal.seen('read', { id })).code, codes, id);
    }
  });
});
