// The conformance tests of stages, with the stages on nodes.
import { Journal, replaceEachServer, start } from '../support/index.mjs';
import { skip, startBroker, startNode } from './support.mjs';

/** The stages of each node. */
const placements = {
  'all on one node': [['same', 'describe', 'act']],
  'one at the front, and a node for each other': [['describe'], ['act']],
  'a stage that calls one on another node': [['same', 'describe'], ['act']],
};

replaceEachServer((t, app, options, block) => {
  for (const [name, nodes] of Object.entries(placements)) {
    t.test(name, { skip }, async (t) => {
      const journal = new Journal(t);
      const { url } = await startBroker(t);
      const shared = { ...options, broker: { url, stages: nodes.flat() }, data: { journal: journal.dir } };
      await Promise.all(nodes.map((stages) => startNode(t, app, stages, shared)));
      const server = await start(t, app, { ...shared, workers: 1 });
      await block(t, { server, journal, variant: { model: 'seda' } });
    });
  }
});
await import('../conformance/stages.test.mjs');
