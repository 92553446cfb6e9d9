// A stream arrives whole, or its client can tell that it has not.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { createGunzip } from 'node:zlib';
import t from 'tap';
import { connect, eachModel, startProbed, underModels, until, within } from '../support/index.mjs';

const app = new URL('apps/exports.mjs', import.meta.url);
const listenerApp = new URL('apps/exports-listener.mjs', import.meta.url);
const count = (text) => text.match(/row \d+\n/g)?.length ?? 0;

function collect(stream) {
  const got = { text: '' };
  stream.on('data', (bytes) => (got.text += bytes)).on('error', () => {});
  return got;
}

async function overHttp1(url, options) {
  const [res] = await once(http.request(url, { agent: false, ...options }).end(), 'response');
  const body = options?.headers ? res.pipe(createGunzip()) : res;
  const got = collect(body);
  const closed = (stream) => new Promise((resolve) => stream.on('error', () => {}).on('close', resolve));
  const decoded = closed(body);
  return [got, closed(res).then(async () => res.complete && (await decoded, true))];
}

/** Each gives what has arrived, and a promise of whether the reply looked whole. */
const clients = {
  chunked: (t, server, target) => overHttp1(server.url + target),
  gzip: (t, server, target) => overHttp1(server.url + target, { headers: { 'Accept-Encoding': 'gzip' } }),
  'events after a POST': (t, server, target) => overHttp1(`${server.url}${target}?events`, { method: 'POST' }),
  async 'HTTP/1.0'(t, server, target) {
    const client = await connect(t, server);
    const got = collect(client.socket);
    client.send(target, { version: '1.0' });
    return [got, client.rest().then(() => client.error === undefined)];
  },
  'HTTP/2'(t, server, target) {
    const session = http2.connect(server.url).on('error', () => {});
    t.teardown(() => session.destroy());
    const stream = session.request({ ':path': target });
    return [collect(stream), new Promise((resolve) => stream.on('close', () => resolve(stream.rstCode === 0)))];
  },
};

/** Opens every kind of stream with every client, and waits for five rows of each. */
async function openAll(t, variant, file, options) {
  const settings = { ...variant.options, http2: true, compress: true, ...options };
  const { server, journal } = await startProbed(t, file, settings);
  const streams = [];
  for (const target of file === app ? ['/stream', '/stage', '/fetch'] : ['/listener']) {
    for (const [name, open] of Object.entries(clients)) {
      const [got, whole] = await open(t, server, target);
      await until(() => count(got.text) === 5, `five rows of ${target}, ${name}`);
      streams.push({ name: `${target}, ${name}`, got, whole });
    }
  }
  const expect = async (rows, looksWhole) => {
    for (const { name, got, whole } of streams) {
      t.same([await within(whole, name), count(got.text)], [looksWhole, rows], name);
    }
  };
  return { server, journal, expect };
}

for (const [kind, file] of Object.entries({ handlers: app, 'a listener': listenerApp })) {
  await t.test(`${kind}: a shutdown lets streams finish, and ends event streams`, (t) =>
    eachModel(t, async (t, variant) => {
      const { server, journal, expect } = await openAll(t, variant, file);
      const [events, ended] = await overHttp1(`${server.url}/other?events`);
      await until(() => count(events.text) === 5);
      const closing = server.close({ graceMs: 60_000 });
      t.equal(await within(ended, 'the event stream to end'), true);
      journal.open('rest');
      await expect(20, true);
      await closing;
    }),
  );

  for (const step of ['close', 'reload']) {
    await t.test(`${kind}: what a ${step} cuts does not look whole`, (t) =>
      eachModel(t, async (t, variant) => {
        const { server, expect } = await openAll(t, variant, file, { timeouts: { graceMs: 100 } });
        await Promise.all([server[step](), expect(5, false)]);
      }),
    );
  }
}

await t.test('a reply that only a close ends is reset when its process is killed', (t) =>
  underModels(t, ['symped-process'], async (t, variant) => {
    const { server } = await startProbed(t, app, { ...variant.options, workers: 1 });
    const [got, whole] = await clients['HTTP/1.0'](t, server, '/stream');
    await until(() => count(got.text) === 5);
    const [{ pid }] = server.stats().workers;
    t.not(pid, process.pid);
    if (pid !== process.pid) process.kill(pid, 'SIGKILL');
    t.equal(await whole, false);
  }),
);

await t.test('a FIN within a stream', (t) =>
  eachModel(t, async (t, variant) => {
    async function open(t, target, options) {
      const { server, journal } = await startProbed(t, app, variant.options);
      const client = await connect(t, server, { allowHalfOpen: true });
      const got = collect(client.socket);
      client.send(target, options);
      await until(() => /row 5\n(\r\n)?$/.test(got.text));
      return { journal, client, got };
    }

    for (const target of ['/stream', '/stage']) {
      await t.test(`${target}: a client that still reads gets all of it`, async (t) => {
        const { journal, client, got } = await open(t, target);
        client.end();
        await until(() => got.text.endsWith('0'), 'the probe');
        journal.open('rest');
        t.equal(count((await client.reply()).text), 20);
      });
    }

    await t.test('a client that has closed aborts a quiet stream', async (t) => {
      const { journal, client } = await open(t, '/stream');
      client.destroy();
      t.equal((await journal.seen('ended')).aborted, true);
    });

    await t.test('over HTTP/1.0, a stream that obeys the signal is reset', async (t) => {
      const { client } = await open(t, '/stream', { version: '1.0' });
      client.end();
      await client.rest();
      t.equal(client.error?.code, 'ECONNRESET');
    });
  }),
);
