import t from 'tap';
import { connect, eachServer, overrides } from '../support/index.mjs';

eachServer(t, new URL('apps/paths.mjs', import.meta.url), {}, async (t, { server }) => {
  const client = await connect(t, server);
  const status = async (target) => (await client.request(target)).status;

  t.test('no other spelling passes a guard', async (t) => {
    for (const target of ['/admin/1', '/%61dmin/1', '/ad%6Din/1', '/ad%6din/1', '/files/%73upport/until.mjs']) {
      t.equal(await status(target), 403, target);
    }
    for (const target of ['/any/@root', '/any/%40root']) t.equal(await status(target), 403, target);
    t.equal(await status('/files/conformance/paths.test.mjs'), 200);
    for (const target of [
      '/files/support%2Funtil.mjs',
      '/files/support%2funtil.mjs',
      '/files//support/until.mjs',
      '/files/conformance//paths.test.mjs',
      '/files/./support/until.mjs',
      '/files/conformance/%2E%2e/support/until.mjs',
      '/rest/secret%2Fkey',
      '/rest/x/../secret/key',
      '/rest/%2e/secret/key',
      '/rest/secret\\key',
      '/any/..',
      '/any/a#b',
    ]) {
      t.equal(await status(target), 404, target);
    }
  });

  t.test('the path has one spelling, is decoded no further, and the url stays', async (t) => {
    for (const [url, path] of [
      ['/x/%41%7e%2D%5f%2e%30?%41', '/x/A~-_.0'],
      ['/x/%c3%a9%2f%40%20', '/x/%C3%A9%2F@%20'],
      ['/x/%21%24%26%27%28%29%2a%2B%2c%3B%3d%3A%3f%23%5c', "/x/!$&'()*+,;=:%3F%23%5C"],
      ['/x/[|]^{"}<`>', '/x/%5B%7C%5D%5E%7B%22%7D%3C%60%3E'],
      ['/x/%2561', '/x/%2561'],
      ['/x/%%36%31', '/x/%%361'],
      ['/x/%6%31%', '/x/%6%31%'],
    ]) {
      t.equal((await client.request(url)).json.path, path, url);
    }
    t.has((await client.request('/%61ny/%41?q')).json, { url: '/%61ny/%41?q', path: '/any/A', params: { name: 'A' } });
    t.equal((await client.request('/f%69xed')).text, 'fixed');
  });

  t.test('a key matches in any spelling, and only :name and a last * are special in it', async (t) => {
    for (const [target, route, params] of [
      ['/caf%C3%A9/7', 'GET /caf%C3%A9/:id', { id: '7' }],
      ['/c%61f%c3%a9/7', 'GET /caf%C3%A9/:id', { id: '7' }],
      ['/~user', 'GET /%7euser', {}],
      ['/jobs/7/run:now', 'GET /jobs/:id/run:now', { id: '7' }],
      ['/odd/7/(a)::b', 'GET /odd/:id/(a)::b', { id: '7' }],
      ['/any/a;b', 'GET /any/:name', { name: 'a;b' }],
      ['/any/v2/x', 'GET /any/v*', { '*': '2/x' }],
      ['/rest/', 'GET /rest/*', { '*': '' }],
    ]) {
      const { json } = await client.request(target);
      t.strictSame([json.route, json.params], [route, params], target);
    }
    for (const target of ['/jobs/7/runaway', '/odd/7/(a):b', '/rest']) t.equal(await status(target), 404, target);
  });

  t.test('the server answers OPTIONS *', async (t) => {
    t.has(await client.request('*', { method: 'OPTIONS' }), { status: 200, headers: { 'content-length': '0' } });
  });

  t.test('a 426 names its Upgrade as an option of the connection', async (t) => {
    const { status, headers } = await client.request('/old');
    t.same([status, /upgrade/i.test(headers.connection)], [426, !overrides.options.http2]);
  });
});
