// Mixed traffic, slow and vanishing clients, killed workers and reloads, under each model in turn, and
// then with a `remote` stage, whose nodes are killed and stopped.
//   npm run soak -- [--seconds 600] [--seed 1] [--model M]...
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { noiseSource, outcome, range, request, sleep } from '../../test/support/index.mjs';
import { assertFlat, check, footprintOf, models, serveApp } from './harness.mjs';
import { serveWithNodes } from './nodes.mjs';
import { visit } from './visits.mjs';

/** @import { Probed, Scope } from './harness.mjs' */

const clients = 8;
const settings = [...models, 'remote'];
const upsetEveryMs = 3000;
// How long after a kill a new connection may still reach the dying worker.
const dyingMs = 500;

const { values } = parseArgs({
  options: {
    seconds: { type: 'string', default: '600' },
    seed: { type: 'string', default: '1' },
    model: { type: 'string', multiple: true, default: settings },
  },
});
const durationMs = (Number(values.seconds) * 1000) / values.model.length;
if (!(durationMs >= 1000) || !values.model.every((model) => settings.includes(model))) {
  console.error(`--seconds must give each model at least one, and --model is one of ${settings.join(', ')}`);
  process.exit(2);
}

/**
 * Kills a worker or a node, and reloads, by turns.
 * @param {Probed & { nodes?: import('./nodes.mjs').Nodes }} probed
 * @param {() => boolean} running
 * @returns {Promise<{ kills: { from: number, to: number }[], reloads: number }>}
 */
async function upset({ server, nodes }, running) {
  const kills = [];
  let reloads = 0;
  while (await sleep(Math.min(upsetEveryMs, durationMs / 4)).then(running)) {
    if (kills.length > reloads) {
      server.child.kill('SIGHUP');
      reloads++;
      await nodes?.restart();
    } else {
      const from = performance.now();
      if (nodes) await nodes.kill();
      else assert.match(`${await outcome(request(server, '/die'))}`, /^(5\d\d|closed)$/);
      kills.push({ from, to: performance.now() + dyingMs });
    }
  }
  return { kills, reloads };
}

/**
 * @param {Scope} scope
 * @param {string} model
 * @returns {Promise<string>}
 */
async function soak(scope, model) {
  const probed = await (model === 'remote' ? serveWithNodes(scope) : serveApp(scope, model));
  const { server, journal } = probed;
  const deadline = performance.now() + durationMs;
  const running = () => performance.now() < deadline && !server.done;
  const [results, samples] = [[], []];

  /** @param {number} client */
  async function keepVisiting(client) {
    const next = noiseSource(`${values.seed}/${client}`);
    const random = (/** @type {number} */ below) => next(4).readUInt32LE() % below;
    for (let n = 0; running(); n++) {
      const from = performance.now();
      const visited = await visit(server, `${client}-${n}`, random);
      results.push(...visited.map((result) => ({ ...result, from, to: performance.now() })));
    }
  }
  async function keepSampling() {
    while (await sleep(durationMs / 100).then(running)) samples.push(footprintOf(server.child.pid));
  }
  const [{ kills, reloads }] = await Promise.all([
    upset(probed, running),
    keepSampling(),
    ...range(clients).map(keepVisiting),
  ]);

  assert.ok(!server.done, `the server ended early\n${server.stderr.slice(-2000)}`);
  server.child.kill('SIGTERM');
  assert.equal((await server.exit()).code, 0);

  const ids = journal.all('ran').map(({ id }) => id);
  const ran = new Set(ids);
  assert.equal(ids.length - ran.size, 0, 'some requests ran twice');
  const served = results.filter(({ fate }) => fate === 'served');
  assert.ok(served.length > 0 && served.every(({ id }) => ran.has(id)), 'what was served is not what ran');
  const lost = results.filter(({ fate }) => fate !== 'served' && fate !== 'abandoned');
  const unexplained = lost.filter(
    ({ fate, from, to }) =>
      !/^(status 5\d\d|closed)$/.test(fate) || !kills.some((kill) => from <= kill.to && to >= kill.from),
  );
  const examples = unexplained.slice(0, 5).map(({ id, fate }) => `${id}: ${fate}`);
  assert.equal(unexplained.length, 0, `${unexplained.length} failures that no kill explains (${examples.join('; ')})`);

  // Under mp the number of processes varies with the traffic.
  const flat = assertFlat(samples, { memoryMiB: model === 'mp' ? 128 : 64, descriptors: 16 });
  return `${served.length} served, ${lost.length} lost to ${kills.length} kills, ${reloads} reloads, ${flat}`;
}

for (const model of values.model) await check(model, (scope) => soak(scope, model));
