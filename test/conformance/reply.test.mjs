import t from 'tap';
import { connect, digest, eachServer, KiB, MiB, noise } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const text = 'text/plain; charset=utf-8';

// All on one connection, so a wrong length or a stray byte breaks the next reply.
eachServer(t, httpApp, {}, async (t, { server, journal }) => {
  const client = await connect(t, server);
  const get = (kind, options) => client.request(`/reply/${kind}`, options);

  t.test('bodies and their default types', async (t) => {
    for (const [kind, type, body] of [
      ['string', text, 'héllo ✓'],
      ['thenable', text, 'later'],
      ['bytes', 'application/octet-stream', [0, 255, 13, 10]],
      ['json', 'application/json', '{"list":[1,"é"]}'],
      ['null', 'application/json', 'null'],
      ['html', 'text/html', '<p>'],
      ['length', text, 'abc'],
    ]) {
      const { status, headers, body: got } = await get(kind);
      const expected = Buffer.from(body);
      t.same([status, headers['content-type'], headers['content-length']], [200, type, `${expected.length}`], kind);
      t.equal(got.toString('hex'), expected.toString('hex'), kind);
    }
    for (const kind of ['empty', 'nothing'])
      t.has(await get(kind), { status: 200, headers: { 'content-length': '0' } });
  });

  t.test('status and headers', async (t) => {
    const reply = await get('created');
    t.has(reply, { status: 201, reason: 'Created', headers: { 'x-text': 'a b', 'x-number': '7' } });
    t.same(reply.all('x-none'), []);
    t.match(reply.headers.date, /^\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT$/);
    t.ok(Math.abs(Date.parse(reply.headers.date) - Date.now()) < 60_000, 'the date is now');
    for (const status of [299, 404, 599]) t.equal((await client.request(`/status/${status}`)).status, status);
  });

  t.test('204 and 304 have no body', async (t) => {
    const { headers } = await client.request('/status/204');
    t.same([headers['content-length'], headers['transfer-encoding']], [undefined, undefined]);
    t.equal((await client.request('/status/304')).status, 304);
    t.equal((await client.request('/')).text, 'hello');
  });

  t.test('two cookies are two lines', async (t) => {
    for (const kind of ['cookies', 'webHeaders', 'response'])
      t.same((await get(kind)).all('set-cookie'), ['a=1', 'b=2'], kind);
  });

  t.test('a Response', async (t) => {
    const web = await get('response');
    t.same([web.status, web.text], [202, 'web']);
    const data = await get('responseJson');
    t.same([data.headers['content-type'], data.json], ['application/json', { ok: true }]);
    t.has(await get('redirect'), { status: 307, headers: { location: 'http://localhost/next' } });
  });

  t.test("HEAD has GET's headers and no body", async (t) => {
    for (const target of ['/reply/string', '/reply/json', '/reply/created', '/fixed', `/noise?bytes=${MiB}`]) {
      const head = await client.request(target, { method: 'HEAD' });
      const full = await client.request(target);
      t.same({ ...head.headers, date: '' }, { ...full.headers, date: '' }, target);
      t.same(head.all('content-length'), [`${full.body.length}`], target);
    }
    t.equal((await get('generator', { method: 'HEAD' })).status, 200);
    t.equal((await client.request('/')).text, 'hello');
  });

  t.test('sizes around those of buffers', async (t) => {
    for (const size of [4 * KiB, 16 * KiB, 64 * KiB, 256 * KiB, MiB].flatMap((size) => [size - 1, size, size + 1])) {
      t.equal(digest((await client.request(`/noise?bytes=${size}`)).body), digest(noise(size)));
    }
  });

  t.test('replies that are more than a socket takes, one behind another', async (t) => {
    const sizes = [9 * MiB + 1, 300 * KiB, 2 * MiB];
    for (const size of sizes) client.send(`/noise?bytes=${size}`);
    for (const size of sizes) t.equal(digest((await client.reply()).body), digest(noise(size)));
  });

  t.test('what is no reply is an error', async (t) => {
    for (const kind of ['undefined', 'number', 'unknownKey', 'lowStatus', 'highStatus', 'objectBody']) {
      t.equal((await get(kind)).status, 500, kind);
      t.equal((await journal.seen('error', { path: `/reply/${kind}` })).code, 'ERR_INVALID_REPLY', kind);
    }
    t.match((await journal.seen('error', { path: '/reply/unknownKey' })).message, '{ json');
  });

  t.test('a bad header is an error, and none of it is sent', async (t) => {
    for (const kind of ['crlfValue', 'lfValue', 'crValue', 'arrayValue', 'crlfName', 'spacedName']) {
      const reply = await get(kind);
      t.equal(reply.status, 500, kind);
      t.notMatch(reply.raw + reply.text, /injected|x-note/i, kind);
      t.equal((await journal.seen('error', { path: `/reply/${kind}` })).code, 'ERR_INVALID_HEADER', kind);
    }
    t.same((await get('wideValue')).all('x-injected'), [], 'no character is narrowed into a line break');
  });
});
