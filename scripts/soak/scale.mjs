// Sizes that the tests have no time for.
//   npm run scale -- [connections] [gibibyte] [restarts] [tenfold] [keep-alive]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { Readable } from 'node:stream';
import { serve } from 'pentaloop';
import { usageOf } from '../../bench/harness/usage.mjs';
import {
  connect,
  digestOfStream,
  encodeRequest,
  Journal,
  KiB,
  madeApp,
  MiB,
  noise,
} from '../../test/support/index.mjs';
import { noisePieces, range, request, sleep } from '../../test/support/index.mjs';
import { assertFlat, check, footprintOf, models, optionsOf, serveApp } from './harness.mjs';

/** @import { Client } from '../../test/support/index.mjs' */
/** @import { Scope } from './harness.mjs' */

/**
 * @param {Scope} scope
 * @param {{ url: string }} server
 * @param {number} count
 * @returns {Promise<Client[]>}
 */
async function connectMany(scope, server, count) {
  const clients = [];
  while (clients.length < count) {
    // A few at a time, to stay within the backlog.
    clients.push(
      ...(await Promise.all(range(Math.min(100, count - clients.length)).map(() => connect(scope, server)))),
    );
  }
  return clients;
}

/** @type {(scope: Scope, model: string) => Promise<string>} */
async function connections(scope, model) {
  const { server } = await serveApp(scope, model);
  const before = footprintOf(server.child.pid);
  const clients = await connectMany(scope, server, 15_000);
  for (let from = 0; from < clients.length; from += 500) {
    const asked = clients.slice(from, from + 500).map(async (client, n) => {
      assert.equal((await client.request('/echo', { body: `${from + n}` })).text, `${from + n}`);
    });
    await Promise.all(asked);
  }
  assert.ok(!clients.some(({ ended }) => ended), 'some were closed');
  return `${clients.length} open and answered, in ${footprintOf(server.child.pid).memoryMiB - before.memoryMiB} MiB more`;
}

/** @type {(scope: Scope, model: string) => Promise<string>} */
async function gibibyte(scope, model) {
  const sizeBytes = 1024 * MiB;
  const { server } = await serveApp(scope, model, { limits: { bodyBytes: sizeBytes } });
  const memoryMiB = () => footprintOf(server.child.pid).memoryMiB;
  const pieces = () => noisePieces(sizeBytes, 256 * KiB, 'large');
  const expected = await digestOfStream(pieces());
  const samples = [memoryMiB()];
  const sampler = setInterval(() => samples.push(memoryMiB()), 200);
  scope.teardown(() => clearInterval(sampler));

  const up = Readable.from(pieces()).pipe(http.request(`${server.url}/digest/large`, { method: 'POST' }));
  const [receipt] = await once(up, 'response');
  assert.equal((await receipt.toArray()).join(''), expected, 'the upload changed');
  const [download] = await once(http.get(`${server.url}/stream/large?bytes=${sizeBytes}`), 'response');
  assert.equal(await digestOfStream(download), expected, 'the download changed');
  // Buffers that wait for the garbage collector count too.
  const grownMiB = Math.max(...samples) - samples[0];
  assert.ok(grownMiB < 200, `memory grew by ${grownMiB} MiB`);
  return `up and down in ${grownMiB} MiB more`;
}

/** @type {(scope: Scope, model: string) => Promise<string>} */
async function restarts(scope, model) {
  const app = madeApp(scope, new URL('app.mjs', import.meta.url));
  const options = { ...optionsOf(model), app, host: '127.0.0.1', port: 0, data: { journal: new Journal(scope).dir } };
  const samples = [];
  while (samples.length < 500 / models.length) {
    const server = await serve(options);
    const reply = await request(server, '/call/once', { body: 'hello' }).finally(() => server.close());
    assert.equal(reply.text, 'hello');
    globalThis.gc();
    samples.push(footprintOf(process.pid));
  }
  return `${samples.length} starts and stops, ${assertFlat(samples, { memoryMiB: 16, descriptors: 0 })}`;
}

/**
 * @typedef {{ clients?: number, extraRoutes?: number, bytes?: Buffer, requests?: number }} Load
 * @type {Record<string, { usual: number, work: number, load: (size: number) => Load }>}
 * `work` is how much more a request asks for at ten times the size.
 */
const dimensions = {
  connections: { usual: 100, work: 1, load: (clients) => ({ clients }) },
  routes: {
    usual: 100,
    work: 1,
    load: (count) => ({ extraRoutes: count, bytes: encodeRequest(`/route/${count - 1}/x`) }),
  },
  headers: {
    usual: 12,
    work: 10,
    load: (count) => ({
      bytes: encodeRequest('/headers', { headers: Object.fromEntries(range(count).map((n) => [`X-${n}`, n])) }),
    }),
  },
  body: {
    usual: 100 * KiB,
    work: 10,
    load: (sizeBytes) => ({ clients: 4, requests: 400, bytes: encodeRequest('/echo', { body: noise(sizeBytes) }) }),
  },
};

/** @type {(scope: Scope, model: string, load: Load) => Promise<number>} CPU time for a request, in microseconds */
async function costOf(
  scope,
  model,
  { clients: count = 100, extraRoutes, bytes = encodeRequest('/headers'), requests = 30_000 },
) {
  const { server } = await serveApp(scope, model, { extraRoutes });
  const clients = await connectMany(scope, server, count);
  /** @param {Client} client */
  async function ask(client) {
    for (let left = requests / count; left > 0; left--) {
      client.write(bytes);
      assert.equal((await client.reply()).status, 200);
    }
  }
  // The first round warms up.
  await Promise.all(clients.map(ask));
  const before = usageOf(server.child.pid).runMs;
  await Promise.all(clients.map(ask));
  return ((usageOf(server.child.pid).runMs - before) * 1000) / requests;
}

/** @type {(scope: Scope, model: string) => Promise<string>} */
async function tenfold(scope, model) {
  const figures = [];
  for (const [name, { usual, work, load }] of Object.entries(dimensions)) {
    const [small, large] = [await costOf(scope, model, load(usual)), await costOf(scope, model, load(10 * usual))];
    figures.push(`${name} ${small.toFixed(1)} to ${large.toFixed(1)} µs`);
    // Twice, for caches and noise. A cost that is quadratic gives ten times.
    assert.ok(large <= 2 * work * small, `${figures.at(-1)}, for ${work} times the work`);
  }
  return figures.join(', ');
}

/** @type {(scope: Scope, model: string) => Promise<string>} */
async function keepAlive(scope, model) {
  const client = await connect(scope, (await serveApp(scope, model)).server);
  await client.request('/headers');
  await sleep(61_000);
  assert.equal((await client.request('/headers')).status, 200);
  return "a connection outlasts a load balancer's 60 s";
}

const checks = {
  // mp has a process for each connection.
  connections: [connections, models.filter((model) => model !== 'mp')],
  gibibyte: [gibibyte, models],
  restarts: [restarts, models],
  tenfold: [tenfold, ['sped', 'amped']],
  'keep-alive': [keepAlive, ['symped']],
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(checks);
if (!chosen.every((name) => Object.hasOwn(checks, name))) {
  console.error(`The checks are ${Object.keys(checks).join(', ')}`);
  process.exit(2);
}
for (const name of chosen) {
  const [run, under] = checks[name];
  for (const model of under) await check(`${name}, ${model}`, (scope) => run(scope, model));
}
