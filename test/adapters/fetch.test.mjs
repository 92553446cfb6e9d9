import fc from 'fast-check';
import t from 'tap';
import { appFile, chunked, connect, digest, madeApp, MiB, noise, request, start, until } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { probes } from './apps/probes.mjs';

const url = new URL('./apps/probes.mjs', import.meta.url);
const options = { model: 'sped', data: 'given' };
const [light, real] = await Promise.all([true, false].map((flag) => start(t, madeApp(t, url, flag), options)));
const both = (target, options) => Promise.all([light, real].map((server) => request(server, target, options)));

await t.test('the globals are replaced in a worker, unless the app opts out', async (t) => {
  t.same((await request(light, '/context')).json, ['127.0.0.1', 'given', true]);
  t.same((await request(real, '/context')).json, ['127.0.0.1', 'given', false]);
  const before = [Request, Response, fetch];
  t.equal((await request(await start(t, { fetch: () => new Response('here') }), '/')).text, 'here');
  t.ok(
    [Request, Response, fetch].every((each, i) => each === before[i]),
    'and never on the calling thread',
  );
});

await t.test("the stand-ins behave as Node's own", async (t) => {
  const headers = { 'X-A': ['1', '2'], Cookie: ['a=1', 'b=2'], 'Content-Type': 'application/json' };
  for (const name of Object.keys(probes)) {
    for (const body of name.startsWith('request') ? [undefined, '\ufeff["é"]'] : [undefined]) {
      const [found, wanted] = await both(`/probe?name=${encodeURIComponent(name)}`, { headers, body });
      t.strictSame(found.json, wanted.json, name);
    }
  }
});

await t.test('and are sent alike', async (t) => {
  const statuses = [];
  for (const name of ['text', 'bytes', 'nothing', 'json', 'cookies', 'changed', 'wrapped', 'read', 'kept', 'kept']) {
    const [found, wanted] = (await both(`/reply?name=${name}`)).map((reply) => {
      // Whether a real one has a length depends on how soon its stream ends.
      for (const own of ['date', 'content-length', 'transfer-encoding']) delete reply.headers[own];
      return [reply.status, reply.headers, reply.all('set-cookie'), reply.body];
    });
    t.same(found, wanted, name);
    statuses.push(found[0]);
  }
  t.same(statuses, [200, 201, 204, 200, 200, 200, 202, 500, 200, 500]);
});

await t.test('the URL', async (t) => {
  const client = await connect(t, light);
  const parts = fc.array(fc.constantFrom('/', '.', '%2e', '%2E', '?', '\\', ...`a'"<^|{[~:@=`), { maxLength: 8 });
  await holds(t, 400, [parts], async (each) => {
    const target = `/${each.join('')}`;
    const { status, text } = await client.request(target);
    return status === 200 && text === `GET ${new URL(`http://localhost${target}`).href}`;
  });
  t.equal(
    (await request(light, '/é', { headers: { Host: 'Example.test:80' } })).text,
    'GET http://example.test/%C3%A9',
  );
  t.equal((await request(light, 'https://example.test/a')).text, 'GET http://example.test/a');
  for (const Host of ['a/b', 'a@b', 'a?', 'a:99999', '[::']) {
    t.equal((await request(light, '/', { headers: { Host } })).status, 400, `Host: ${Host}`);
  }
  for (const reply of await both('/', { method: 'TRACE' })) t.equal(reply.text, 'TRACE http://localhost/');
});

await t.test('bodies', async (t) => {
  t.equal((await request(light, '/json', { body: '{' })).status, 400, 'bad JSON that the app does not catch');
  const body = JSON.stringify('x'.repeat(MiB));
  const relayed = await fetch(`${light.url}/relay`, { method: 'POST', body });
  t.equal(digest(await relayed.text()), digest(body), 'a request goes on through fetch(), whose result is a Response');
});

await t.test('streams', async (t) => {
  let signal;
  const server = await start(t, {
    before: (req) => (req.path === '/read-before' ? req.text().then(() => {}) : undefined),
    async fetch(request) {
      ({ signal } = request);
      if (!request.url.endsWith('/some')) return new Response(request.body);
      await request.body.getReader().read();
      return new Response('enough');
    },
  });
  const client = await connect(t, server);
  t.equal((await client.request('/read-before', { body: 'again' })).text, 'again');
  t.equal((await client.request('/some', { body: noise(MiB) })).text, 'enough');

  await client.send('/', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
  t.equal((await client.head()).status, 200, 'a body that was left half read does not block the connection');
  for (const word of ['one', 'two']) {
    await client.write(chunked([word]).subarray(0, -'0\r\n\r\n'.length));
    t.equal(String(await client.chunk()), word, 'each piece comes back before the next is sent');
  }
  t.equal(signal.aborted, false);
  client.reset();
  await until(() => signal.aborted);
});

await t.test('a body that is half read at the reply can be read to its end later', async (t) => {
  const [sent, pieces] = [noise(2 * MiB), []];
  let reader;
  const fetch = async ({ method, body }) => {
    if (method === 'POST') pieces.push((await (reader = body.getReader()).read()).value);
    return new Response('accepted');
  };
  const client = await connect(t, await start(t, { fetch }));
  t.equal((await client.request('/', { body: sent })).text, 'accepted');
  t.equal((await client.request('/')).text, 'accepted', 'the connection is free again');
  for (let next; !(next = await reader.read()).done;) pieces.push(next.value);
  t.equal(digest(Buffer.concat(pieces)), digest(sent));
});

await t.test('what a library has saved of the globals as it loaded takes the request', async (t) => {
  const source = `const { fetch: saved, Request: Saved } = globalThis;
    class Extended extends Request {}
    export default { fetch(request) {
      if (request.headers.has('x-passed')) return request.text().then((text) => new Response(text));
      request.headers.set('x-passed', '1');
      const Kind = { '/saved': Saved, '/extended': Extended }[new URL(request.url).pathname];
      return saved(Kind ? new Kind(request) : request);
    } };`;
  const server = await start(t, appFile(t, source), { model: 'sped' });
  for (const path of ['/', '/saved', '/extended']) {
    const reply = await fetch(new URL(path, server.url), { method: 'POST', body: path });
    t.equal(await reply.text(), path);
  }
});

await t.test('statusText is sent', async (t) => {
  const fetch = () => new Response('no', { status: 403, statusText: 'Out of Credit' });
  const client = await connect(t, await start(t, { fetch }));
  client.send('/', { headers: { Connection: 'close' } });
  t.match(await client.closed(), /^HTTP\/1\.1 403 Out of Credit\r\n/);
});

await t.test('an instance of a class with fetch keeps its guard', async (t) => {
  class Shop {
    #key;
    stock = 'secret';
    init() {
      this.#key = 'open';
    }
    before(req) {
      return req.header('key') === this.#key ? undefined : { status: 401 };
    }
    fetch() {
      return new Response(this.stock);
    }
  }
  const server = await start(t, new Shop());
  t.equal((await request(server, '/')).status, 401);
  t.equal((await request(server, '/', { headers: { key: 'open' } })).text, 'secret');
});
