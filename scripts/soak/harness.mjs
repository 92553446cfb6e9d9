// What the soak and scale runs share. They read /proc, so they run on Linux.
import { readdirSync } from 'node:fs';
import { usageOf } from '../../bench/harness/usage.mjs';
import { madeApp, MiB, startProbedCli, variants } from '../../test/support/index.mjs';

/**
 * @typedef {{ teardown(undo: () => unknown): void }} Scope What the test helpers need of a test.
 * @typedef {Awaited<ReturnType<typeof startProbedCli>>} Probed
 */

export const models = ['sped', 'symped', 'amped', 'seda', 'mp', 'auto'];

/**
 * Runs a check and prints its result. One that throws fails the run, which goes on to the others.
 * @param {string} name
 * @param {(scope: Scope) => Promise<string>} run returns what it measured
 * @returns {Promise<void>}
 */
export async function check(name, run) {
  /** @type {(() => unknown)[]} */
  const undos = [];
  try {
    console.log(`ok      ${name}: ${await run({ teardown: (undo) => undos.unshift(undo) })}`);
  } catch (error) {
    console.log(`FAILED  ${name}: ${error.message}`);
    process.exitCode = 1;
  }
  for (const undo of undos) await undo();
}

/**
 * @param {string} model
 * @returns {import('pentaloop').ServeOptions} those that the tests use, without an app
 */
export const optionsOf = (model) => variants.find(({ name }) => name === model).options;

/**
 * Serves app.mjs in a process of its own, so that the clients' memory and CPU are not counted.
 * @param {Scope} scope
 * @param {string} model
 * @param {{ extraRoutes?: number, limits?: import('pentaloop').Limits }} [settings]
 * @returns {Promise<Probed>}
 */
export function serveApp(scope, model, { extraRoutes = 0, limits } = {}) {
  const app = madeApp(scope, new URL('app.mjs', import.meta.url), `${extraRoutes}`);
  return startProbedCli(scope, app, { ...optionsOf(model), limits });
}

/**
 * @typedef {object} Footprint
 * @property {number} memoryMiB Of the process and its children.
 * @property {number} descriptors Of the process itself, which outlives every worker.
 */

/**
 * @param {number} pid
 * @returns {Footprint}
 */
export function footprintOf(pid) {
  return {
    memoryMiB: Math.round(usageOf(pid).anonymousBytes / MiB),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
  };
}

/**
 * Compares the medians of the second and the last quarter: the first is a warm-up.
 * @param {Footprint[]} samples
 * @param {Footprint} slack growth that passes for noise
 * @returns {string} the figures, which are thrown if either has grown by more
 */
export function assertFlat(samples, slack) {
  const quarter = Math.ceil(samples.length / 4);
  const figures = Object.keys(slack).map((key) => {
    const [early, late] = [samples.slice(quarter, 2 * quarter), samples.slice(-quarter)].map(
      (part) => part.map((sample) => sample[key]).sort((a, b) => a - b)[part.length >> 1],
    );
    const figure = `${key} ${early} to ${late}`;
    if (!(late <= early + slack[key])) throw new Error(`${figure}, which is not flat`);
    return figure;
  });
  return figures.join(', ');
}
