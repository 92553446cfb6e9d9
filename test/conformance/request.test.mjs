import t from 'tap';
import { connect, eachServer, noise, range, request } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

eachServer(t, httpApp, {}, (t, { server, journal }) => {
  t.test('the method, target and address', async (t) => {
    const url = '/head/a%20b?x=1&x=2&y=%C3%A9+z&flag';
    const { json } = await request(server, url, { method: 'DELETE' });
    t.has(json, { method: 'DELETE', url, path: '/head/a%20b', remoteAddress: '127.0.0.1' });
    t.strictSame(json.query, [
      ['x', '1'],
      ['x', '2'],
      ['y', 'é z'],
      ['flag', ''],
    ]);
  });

  t.test('any method', async (t) => {
    const client = await connect(t, server);
    for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'OPTIONS', 'PROPFIND']) {
      t.equal((await client.request('/head/', { method })).json.method, method);
    }
  });

  t.test('a target in absolute form', async (t) => {
    const url = 'http://localhost/head/x?a=1';
    t.has((await request(server, url)).json, { url, path: '/head/x', query: [['a', '1']] });
  });

  t.test('headers are lower-cased, trimmed and joined', async (t) => {
    const headers = { 'X-MiXed': ' \t a  b \t', 'X-Empty': '', Accept: ['a/b', 'c/d'], Cookie: ['a=1', 'b=2'] };
    const expected = { host: 'localhost', 'x-mixed': 'a  b', 'x-empty': '', accept: 'a/b, c/d', cookie: 'a=1; b=2' };
    const client = await connect(t, server);
    t.strictSame((await client.request('/head/', { headers })).json.headers, expected);
    for (const name of ['X-MIXED', 'x-empty', 'Accept', 'cookie', 'x-absent', 'x-mix']) {
      t.equal(
        (await client.request(`/header?name=${name}`, { headers })).json.value,
        expected[name.toLowerCase()],
        name,
      );
    }
  });

  t.test('a header named like a property of objects is only a header', async (t) => {
    t.equal((await request(server, '/head/', { headers: { constructor: 'x' } })).json.headers.constructor, 'x');
    t.strictSame((await request(server, '/header?name=__proto__')).json, {});
  });

  t.test('a 10 KB cookie, and a hundred headers', async (t) => {
    const headers = Object.fromEntries(range(100).map((n) => [`x-${n}`, `value ${n}`]));
    headers.cookie = `session=${'c'.repeat(10_000)}`;
    t.strictSame((await request(server, '/head/', { headers })).json.headers, { host: 'localhost', ...headers });
  });

  t.test('a head that is first read after other traffic is unchanged', async (t) => {
    const reply = request(server, '/late-head?id=late', { headers: { 'X-Mine': 'mine' } });
    await journal.seen('held', { id: 'late' });
    const other = await connect(t, server);
    const body = noise(60_000);
    for (const n of range(60)) await other.request('/digest', { headers: { 'X-Mine': `other ${n}` }, body });
    journal.open('late');
    t.has((await reply).json, { url: '/late-head?id=late', headers: { 'x-mine': 'mine' }, remoteAddress: '127.0.0.1' });
  });

  t.test('text and json', async (t) => {
    t.equal((await request(server, '/text', { body: 'é✓😀' })).json, 'é✓😀');
    t.equal((await request(server, '/text')).json, '', 'no body is an empty one');
    t.strictSame((await request(server, '/json', { body: '{"a":["é"]}' })).json, { a: ['é'] });
    t.strictSame((await request(server, '/twice', { body: '[1]' })).json, ['[1]', [1], true]);
  });

  t.test('bad JSON is a 400, and the connection goes on', async (t) => {
    const client = await connect(t, server);
    for (const body of ['{"a":', '']) t.equal((await client.request('/json', { body })).status, 400);
    t.equal((await client.request('/')).text, 'hello');
  });

  t.test('body cannot be mixed with text', async (t) => {
    t.equal((await request(server, '/mixed?id=mixed', { body: 'abc' })).status, 500);
    t.equal((await journal.seen('error', { id: 'mixed' })).code, 'ERR_BODY_USED');
  });

  t.test("the app's own fetch gives a Response", async (t) => {
    t.equal((await request(server, '/fetch')).json, true);
  });
});
