// The soak run with its stage on other processes, behind a broker.
import assert from 'node:assert/strict';
import { startBroker, startNode } from '../../test/remote/support.mjs';
import { madeApp, startProbedCli } from '../../test/support/index.mjs';

/** @import { Probed, Scope } from './harness.mjs' */

/**
 * @typedef {object} Nodes
 * @property {() => Promise<void>} kill Ends the older one at once, and starts another.
 * @property {() => Promise<void>} restart The same, but lets it drain.
 */

/**
 * A front and two nodes.
 * @param {Scope} scope
 * @returns {Promise<Probed & { nodes: Nodes }>}
 */
export async function serveWithNodes(scope) {
  const app = madeApp(scope, new URL('app.mjs', import.meta.url));
  const broker = { url: (await startBroker(scope)).url, stages: ['same'] };
  const { server, journal } = await startProbedCli(scope, app, { workers: 2, broker });
  const start = () => startNode(scope, app, ['same'], { broker, data: { journal: journal.dir } });
  const running = await Promise.all([start(), start()]);

  /** @type {(signal: NodeJS.Signals, code: number | null) => Promise<void>} */
  const replace = async (signal, code) => {
    const node = running.shift();
    assert.ok(!node.done, `a node ended early\n${node.stderr.slice(-2000)}`);
    node.child.kill(signal);
    assert.equal((await node.exit()).code, code);
    running.push(await start());
  };
  return { server, journal, nodes: { kill: () => replace('SIGKILL', null), restart: () => replace('SIGTERM', 0) } };
}
