// A worker that starts late runs the code of its release, whatever a deployment has put on disk since.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { eachModel, request, scratch, start, until } from '../support/index.mjs';

const routes = "{ routes: { '/': () => String(version), '/crash': () => (setImmediate(() => { throw 0; }), '') } }";

const PROGRAMS = {
  'ES modules': {
    'app.mjs': `import version from './version.mjs'; export default ${routes};`,
    'version.mjs': "export default 'one';",
  },
  CommonJS: {
    'app.cjs': `const version = require('./lib') + require('./end.json').text; module.exports = ${routes};`,
    'lib/index.js': "module.exports = require('some-package');",
    'node_modules/some-package/index.js': "module.exports = 'on';",
    'end.json': '{ "text": "e" }',
  },
  'CommonJS imported by name': {
    'app.mjs': `import { version } from './version.cjs'; export default ${routes};`,
    'version.cjs': "exports.version = 'one';",
  },
  'TypeScript, as ES modules': {
    'app.mts': `import version from './version.mjs'; export default ${routes};`,
    'version.mts': "export default 'one' as string;",
  },
  'TypeScript, as CommonJS': {
    'app.ts': `import version from './version'; export default ${routes};`,
    'version.ts': "export default 'one' as string;",
  },
};

const DEPLOYMENTS = {
  broken: (file) => fs.writeFileSync(file, 'this is not { a program'),
  removed: (file) => fs.rmSync(file),
};

/** Resolves with the answer of the next worker. */
async function afterCrash(server) {
  const before = server.stats();
  const pids = ({ workers }) => workers.map(({ pid, restarts }) => `${pid} ${restarts}`).join();
  await request(server, '/crash').catch(() => {});
  await until(() => {
    const now = server.stats();
    return now.restarts > before.restarts && now.workers.length >= before.workers.length && pids(now) !== pids(before);
  }, 'a replacement');
  return (await request(server, '/')).text;
}

async function deployOver(t, files, options, deployments) {
  const dir = scratch(t, files);
  const names = Object.keys(files);
  const server = await start(t, path.join(dir, names[0]), options);
  for (const [how, deploy] of Object.entries(deployments)) {
    for (const name of names) deploy(path.join(dir, name));
    await t.rejects(server.reload(), `${how} files fail the reload`);
    t.equal(await afterCrash(server), 'one', 'and the replacement has the old ones');
  }
  return { dir, server };
}

for (const [name, files] of Object.entries(PROGRAMS)) t.test(name, (t) => deployOver(t, files, {}, DEPLOYMENTS));

t.test('under every model, until a reload succeeds', (t) =>
  eachModel(t, async (t, { options }) => {
    const files = PROGRAMS['ES modules'];
    const { dir, server } = await deployOver(t, files, { ...options, workers: 1 }, { broken: DEPLOYMENTS.broken });
    for (const name in files) fs.writeFileSync(path.join(dir, name), files[name].replace('one', 'two'));
    t.equal(await afterCrash(server), 'one', 'good code waits for its reload too');
    await server.reload();
    t.equal(await afterCrash(server), 'two');
  }),
);

t.test('a JSON file that the app keeps its data in is read as it is now', async (t) => {
  const dir = scratch(t, {
    'app.cjs': `const version = require('./data.json'); module.exports = ${routes};`,
    'data.json': '1',
  });
  const server = await start(t, path.join(dir, 'app.cjs'));
  fs.writeFileSync(path.join(dir, 'data.json'), '22');
  t.equal(await afterCrash(server), '22');
});
