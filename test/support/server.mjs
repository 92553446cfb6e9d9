import { serve } from 'pentaloop';
import { Journal } from './journal.mjs';
import { eachModel, overrides } from './models.mjs';
import './plain-children.mjs';

/** Serves `app` on a free loopback port until the test `t` ends. */
export async function start(t, app, options = {}) {
  const address = 'path' in options ? {} : { host: '127.0.0.1', port: 0 };
  const server = await serve({ app, ...address, ...overrides.options, ...options });
  t.teardown(() => server.close({ graceMs: 0 }));
  return server;
}

/** The same for an app that uses probe.mjs. */
export async function startProbed(t, app, options = {}) {
  const journal = new Journal(t);
  const server = await start(t, app, { ...options, data: { ...options.data, journal: journal.dir } });
  return { server, journal };
}

let otherServers;

/** Makes `eachServer` call `each` instead, so that a conformance test can be run in another setting. */
export function replaceEachServer(each) {
  otherServers = each;
}

/** Runs `block(t, { server, journal, variant })` under every model, with one server for all of its subtests. */
export function eachServer(t, app, options, block) {
  if (otherServers) return otherServers(t, app, options, block);
  return eachModel(t, async (t, variant) => {
    await block(t, { variant, ...(await startProbed(t, app, { ...variant.options, ...options })) });
  });
}

/** The sum of one figure over the `workers` of a server's stats. */
export const total = (workers, key) => workers.reduce((sum, worker) => sum + worker[key], 0);
