import t from 'tap';
import { concat, connect, digest, eachServer, encodeRequest, MiB, noise, range } from '../support/index.mjs';
import { stagesApp } from './apps/index.mjs';

eachServer(t, stagesApp, { limits: { hops: 10, bodyBytes: 8 * MiB } }, async (t, { server, journal, variant }) => {
  const client = await connect(t, server);
  const json = async (target, options) => (await client.request(target, options)).json;
  const text = async (target) => (await client.request(target)).text;

  t.test("a stage sees the request's head", async (t) => {
    const options = { method: 'PUT', headers: { 'X-Mine': 'mine' } };
    const head = (url) => ({ method: 'PUT', url, params: { action: 'head' }, mine: 'mine', from: '127.0.0.1' });
    t.strictSame(await json('/forward/head?a=1', options), head('/forward/head?a=1'));
    t.strictSame((await json('/call/head', options)).json, head('/call/head'));
    t.strictSame(await json('/forward/bodyMembers'), [], 'and no body');
    t.equal((await json('/forward/context')).stage, variant.model === 'seda' ? 'act' : undefined);
  });

  t.test('a stage can give any reply, forward, or call', async (t) => {
    const full = await client.request('/forward/full');
    t.same([full.status, full.all('set-cookie'), full.text], [201, ['a=1', 'b=2'], 'made']);
    t.equal(await text('/forward/stream'), 'from a stage');
    t.equal(await text('/forward/onward'), 'passed on');
    t.equal(await json('/call/onward'), 'passed on');
    t.equal(await text('/forward/nested'), 'inner and outer');
    t.strictSame(await json('/many'), range(50));
  });

  t.test('payloads keep their kind', async (t) => {
    for (const [kind, expected] of Object.entries({
      string: { value: 'é✓' },
      empty: { value: '' },
      jsonText: { value: '{"a":1}' },
      bytes: { buffer: [1, 2] },
      object: { value: { list: [1, null, 'é', { deep: true }] } },
      number: { value: 0 },
      null: { value: null },
    })) {
      for (const way of ['forward', 'call'])
        t.strictSame(await json(`/payload/${way}/${kind}`), expected, `${way} ${kind}`);
    }
  });

  t.test('payloads are copied', async (t) => {
    t.strictSame(await json('/copied'), { mine: ['mine'], theirs: ['mine', 'theirs'], sent: 'before' });
  });

  t.test('payloads larger than a ring', async (t) => {
    const body = noise(6 * MiB + 1);
    t.equal(await json('/body/describe', { body }), digest(body));
    for (const way of ['forward', 'call'])
      t.equal(digest((await client.request(`/body/${way}`, { body })).body), digest(body));
    t.match(await json('/oversized'), { code: /^ERR_(INVALID_PAYLOAD|BODY_TOO_LARGE)$/, message: 'same' });
  });

  t.test('a bad payload or stage is an error that names the stage', async (t) => {
    for (const [way, stage] of [
      ['forward', 'describe'],
      ['call', 'same'],
    ]) {
      for (const kind of ['function', 'bigint', 'symbol', 'cycle']) {
        t.match(
          await json(`/payload/${way}/${kind}`),
          { code: 'ERR_INVALID_PAYLOAD', message: stage },
          `${way} ${kind}`,
        );
      }
      t.match(await json(`/unknown/${way}`), { code: 'ERR_UNKNOWN_STAGE', message: 'nonesuch' });
    }
    t.match(await json('/call/badResult'), { code: 'ERR_INVALID_PAYLOAD', message: 'act' });
  });

  t.test("a stage's error keeps its code and stack", async (t) => {
    for (const way of ['forward', 'call']) {
      t.match(
        await json(`/${way}/throw`),
        { code: 'E_MINE', message: 'a broken stage', stack: /failInStage.*stages\.mjs/ },
        way,
      );
    }
    t.equal(await text('/catch/throw'), 'caught E_MINE');
  });

  t.test('a graph may loop, up to the hop limit', async (t) => {
    t.equal(await text('/forward/count?left=9'), 'landed');
    t.equal(await json('/call/count?left=9'), 'landed');
    for (const way of ['forward', 'call']) t.equal((await json(`/${way}/count?left=10`)).code, 'ERR_HOP_LIMIT', way);
  });

  t.test('pipelined replies keep their order across stages', async (t) => {
    client.write(concat(['/forward/count?left=8', '/forward/full', '/catch/throw'].map((url) => encodeRequest(url))));
    for (const expected of ['landed', 'made', 'caught E_MINE']) t.equal((await client.reply()).text, expected);
  });

  t.test("a stage's signal aborts when the client has gone", async (t) => {
    const gone = await connect(t, server);
    gone.send('/forward/wait');
    await journal.seen('waiting');
    gone.reset();
    t.ok(await journal.seen('aborted'));
    journal.open('wait');
  });

  t.test('calls for a client that has gone are dropped, but not those made after the reply', async (t) => {
    const gone = await connect(t, server);
    gone.send('/abandoned');
    await journal.seen('listening');
    gone.reset();
    t.ok(await journal.seen('before the reply: ERR_CLIENT_GONE'));
    t.ok(await journal.seen('after the reply: false'));
  });
});
