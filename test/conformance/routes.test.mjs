import t from 'tap';
import { connect, eachServer } from '../support/index.mjs';
import { routesApp } from './apps/index.mjs';

eachServer(t, routesApp, {}, async (t, { server }) => {
  const client = await connect(t, server);

  t.test('fixed replies', async (t) => {
    for (const [target, type, body] of [
      ['/fixed/string', 'text/plain; charset=utf-8', 'plain'],
      ['/fixed/string?query=1', 'text/plain; charset=utf-8', 'plain'],
      ['/fixed/bytes', 'application/octet-stream', '\x01\x02\x03'],
      ['/fixed/json', 'application/json', '{"ok":true}'],
      ['/fixed/users/7', 'text/plain; charset=utf-8', 'someone'],
    ]) {
      const reply = await client.request(target);
      t.same([reply.status, reply.headers['content-type'], reply.text], [200, type, body], target);
    }
    const full = await client.request('/fixed/full');
    t.same([full.status, full.all('set-cookie'), full.text], [418, ['a=1', 'b=2'], 'teapot']);
    t.ok(full.headers.date);
    t.ok((await client.request('/fixed/large')).text === 'x'.repeat(300_000), 'one larger than a buffer');
  });

  t.test('a body sent to a fixed route is not taken for a request', async (t) => {
    t.equal((await client.request('/fixed/any', { body: 'GET /any HTTP/1.1\r\nHost: a\r\n\r\n' })).text, 'any');
    t.equal((await client.request('/fixed/string')).text, 'plain');
  });

  t.test('parameters', async (t) => {
    for (const target of ['/users/', '/users//posts/8']) t.equal((await client.request(target)).status, 404, target);
    for (const [method, target, route, params] of [
      ['GET', '/users/7?x=1', 'user', { id: '7' }],
      ['GET', '/users/me', 'me', {}],
      ['PUT', '/users/me', 'put', { id: 'me' }],
      ['GET', '/users/J%C3%BCrgen%20K', 'user', { id: 'Jürgen K' }],
      ['GET', '/users/%0A', 'user', { id: '\n' }],
      ['GET', '/users/a%2Fb', 'user', { id: 'a/b' }],
      ['GET', '/users/100%2525', 'user', { id: '100%25' }],
      ['GET', `/users/${'n'.repeat(500)}`, 'user', { id: 'n'.repeat(500) }],
      ['GET', '/users/7/posts/8', 'post', { id: '7', post: '8' }],
      ['GET', '/files/a/b%20c.txt', 'files', { '*': 'a/b c.txt' }],
      ['GET', '/any', 'any', {}],
      ['DELETE', '/any', 'any', {}],
    ]) {
      t.strictSame(
        (await client.request(target, { method })).json,
        { route, params },
        `${method} ${target.slice(0, 40)}`,
      );
    }
  });

  t.test('a parameter that cannot be decoded is the fault of the client', async (t) => {
    const other = await connect(t, server);
    t.match(String((await other.request('/users/%E0%A4%A')).status), /^40[04]$/);
  });

  t.test('404', async (t) => {
    for (const target of ['/', '/users', '/users/7/posts', '/fixed/string/more', '/fixed/strin', '/USERS/7']) {
      t.equal((await client.request(target)).status, 404, target);
    }
  });

  t.test('405 says what is allowed', async (t) => {
    for (const [target, allowed] of [
      ['/users/7', ['GET', 'HEAD', 'PUT']],
      ['/fixed/string', ['GET', 'HEAD']],
    ]) {
      const { status, headers } = await client.request(target, { method: 'DELETE' });
      t.same([status, headers.allow?.split(/, */).sort()], [405, allowed], target);
    }
  });

  t.test('a GET route answers HEAD, and no reply to HEAD has a body', async (t) => {
    for (const [target, status] of [
      ['/users/7', 200],
      ['/fixed/large', 200],
      ['/nowhere', 404],
    ]) {
      t.equal((await client.request(target, { method: 'HEAD' })).status, status, target);
    }
    t.equal((await client.request('/fixed/string')).text, 'plain');
  });
});
