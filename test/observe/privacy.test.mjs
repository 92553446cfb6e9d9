// A path may hold a name or a token. Only the access log shows it.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { startProgram } from '../run/support.mjs';
import { eachModel, Journal, request, scratch, startCli, until } from '../support/index.mjs';
import { app as blockingApp, startWatched } from './support.mjs';

const app = fileURLToPath(new URL('apps/private.mjs', import.meta.url));
const VALUES = /alice|hunter|root|wolves/;
const ADMIN = ['--admin-port', '0'];

const commands = {
  async serve(t, file, env) {
    const server = await startCli(t, ['serve', file, '--model', 'sped', '--port', '0', ...ADMIN], { env });
    return Object.assign(server, { admin: { url: (await server.logged(/admin on (\S+)/))[1] } });
  },
  run: (t, file, env) => startProgram(t, [...ADMIN, file], { env: { ...env, LISTEN: '1' } }),
};

/** Asks for each target, and resolves with the number of requests by route. */
async function routesAfter(server, targets, earlier = 0) {
  for (const target of targets) await request(server, target);
  const { routes } = await until(async () => {
    const { json } = await request(server.admin, '/stats');
    return json.routes.reduce((sum, { requests }) => sum + requests, 0) === targets.length + earlier && json;
  });
  return Object.fromEntries(routes.map(({ route, requests }) => [route, requests]));
}

for (const [command, start] of Object.entries(commands)) {
  for (const FRAMEWORK of ['express', 'fastify', 'hono']) {
    t.test(`${command} names the routes of ${FRAMEWORK} by their patterns`, async (t) => {
      const journal = new Journal(t);
      const server = await start(t, app, { FRAMEWORK, JOURNAL: journal.dir });
      const held = request(server, '/reset/hunter-two');
      await server.logged(/has been stalled for \d+ ms in GET \/reset\/:token, at/);
      journal.open('held');
      await held;
      t.same(await routesAfter(server, ['/users/alice.smith', '/users/root', '/api/teams/wolves'], 1), {
        'GET /reset/:token': 1,
        'GET /users/:name': 2,
        [FRAMEWORK === 'express' ? 'GET /api/teams/:team' : 'other']: 1,
      });
      t.notMatch((await request(server.admin, '/metrics')).text + server.stderr, VALUES);
    });
  }

  t.test(`${command} keeps only the words of a bare listener's source`, async (t) => {
    const folder = scratch(t, {
      'main.cjs': `const server = (module.exports = require('node:http').createServer(require('./' + 'listener.cjs')));
        if (process.env.LISTEN) server.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`,
      'listener.cjs': `// For instance /users/alice.smith
        const people = ['alice.smith'];
        module.exports = ({ url }, res) =>
          res.end(String(url === '/health' || /^\\/(report|users)/.test(url) || url.split('/')[1] === 'feed'));`,
      'unused.cjs': "fetch('/users/alice.smith');",
    });
    const server = await start(t, path.join(folder, 'main.cjs'));
    const often = Array(40).fill('/users/alice.smith');
    t.same(await routesAfter(server, ['/health', '/report', '/feed', '/hunter/', ...often]), {
      'GET /health': 1,
      'GET /report': 1,
      'GET /feed': 1,
      'GET /:id/': 1,
      'GET /users/:id': 40,
    });
  });
}

t.test('the advice of plain run has no value either', async (t) => {
  const env = { FRAMEWORK: 'fastify', JOURNAL: new Journal(t).dir, LISTEN: '1' };
  const server = await startProgram(t, [app], { env });
  request(server, '/users/alice.smith').catch(() => {});
  await server.logged(/--offload 'GET \/users\/:name'/);
  t.notMatch(server.stderr, VALUES);
});

t.test('the stall event', (t) =>
  eachModel(t, async (t, { model, options }) => {
    if (model === 'mp') return t.pass('mp reports no stalls', { skip: true });
    const { server, stalls, stallOf, log } = await startWatched(t, blockingApp, options);
    t.equal((await stallOf('/people/alice.smith')).route, 'GET /people/:name', 'a route of the app');
    t.equal((await stallOf('/hold/hunter-two')).route, 'GET /hold/:id', 'any other path');
    t.notMatch(JSON.stringify([stalls, server.stats()]) + log(), VALUES);
  }),
);

t.test('the line for a handler that throws', async (t) => {
  const folder = scratch(t, {
    'routes.mjs': "export default { routes: { 'GET /users/:name'() { throw new Error('no'); } } };",
    'listener.mjs': "export default (req) => { if (req.url.startsWith('/users/')) throw new Error('no'); };",
  });
  const names = { 'routes.mjs': 'GET /users/:name', 'listener.mjs': 'GET /users/:id' };
  for (const [file, route] of Object.entries(names)) {
    const server = await commands.serve(t, path.join(folder, file));
    t.equal((await request(server, '/users/alice.smith')).status, 500);
    await server.logged(new RegExp(`${route} failed: Error: no`));
    t.notMatch(server.stderr, VALUES);
  }
});
