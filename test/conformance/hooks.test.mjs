import t from 'tap';
import { connect, eachServer } from '../support/index.mjs';
import { hooksApp } from './apps/index.mjs';

eachServer(t, hooksApp, { data: { map: new Map([['key', 'cloned']]) } }, async (t, { server, journal, variant }) => {
  const readyAtStart = journal.all('init');
  const client = await connect(t, server);

  t.test('init is awaited before traffic', async (t) => {
    const workerCount = variant.options.workers ?? 1;
    t.has((await client.request('/context')).json, { model: variant.model, workerCount, kept: 'cloned' });
    const ids = readyAtStart.flatMap(({ workerId, pool }) => (pool ? [] : workerId)).sort((a, b) => a - b);
    if (variant.model === 'mp') t.ok(ids.length > 0 && new Set(ids).size === ids.length && ids.at(-1) < workerCount);
    else t.same(ids, [0, 1].slice(0, workerCount));
    t.same(
      readyAtStart.filter(({ stage }) => stage !== undefined),
      [],
    );
  });

  t.test('a reply from before ends the request', async (t) => {
    for (const target of ['/noted', '/elsewhere']) {
      t.equal((await client.request(target, { headers: { 'X-Before': 'deny' } })).status, 401);
      t.equal((await client.request(target, { headers: { 'X-Before': 'deny-later' } })).status, 403);
    }
    t.same(journal.all('ran'), []);
    t.equal((await client.request('/noted', { headers: { 'X-Before': 'pass-later' } })).text, 'ran');
    t.equal((await client.request('/text', { headers: { 'X-Before': 'read' }, body: 'kept' })).text, 'kept');
    t.equal((await client.request('/fixed', { headers: { 'X-Before': 'deny' } })).text, 'denied');
  });

  t.test('http answers what no route matched', async (t) => {
    t.equal((await client.request('/elsewhere')).text, 'fallback GET /elsewhere');
    t.equal((await client.request('/fixed', { method: 'PUT' })).text, 'fallback PUT /fixed');
  });

  t.test('error sees what was thrown, and may reply', async (t) => {
    for (const [path, extra] of [['/throw'], ['/reject'], ['/context', { 'X-Before': 'throw' }]]) {
      const { status, json } = await client.request(path, { headers: { 'X-Error': 'answer', ...extra } });
      t.equal(status, 502, path);
      t.match(json, { code: 'E_MINE', path, stack: /hooks\.mjs/ });
    }
  });

  t.test('otherwise the reply is an opaque 500', async (t) => {
    for (const [path, headers] of [['/throw'], ['/reject'], ['/throw-null'], ['/throw', { 'X-Error': 'throw' }]]) {
      const reply = await client.request(path, { headers });
      t.equal(reply.status, 500, path);
      t.notMatch(reply.raw + reply.text, /secret|hooks\.mjs|E_MINE/);
    }
    t.equal(server.stats().restarts, 0, 'and no worker died of it');
  });

  t.test('dispose is awaited, once in each worker', async (t) => {
    t.same(journal.all('dispose'), []);
    await server.close();
    const disposed = journal.all('dispose').map(({ worker }) => worker);
    t.equal(new Set(disposed).size, disposed.length);
    t.same(
      readyAtStart.filter(({ worker }) => !disposed.includes(worker)),
      [],
    );
  });
});
