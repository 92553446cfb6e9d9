// A worker that starts late runs the code of its release, whatever a deployment has put on disk since.
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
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

const BROKEN = 'this is not { a program';
const TYPESCRIPT = {
  'app.ts': `import version from '@/version'; export default ${routes};`,
  'src/version.ts': "export default 'one' as string;",
  'package.json': '{ "type": "module" }',
  'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
};
const COMMONJS = {
  'app.js': `const version = require('./version'); module.exports = ${routes};`,
  'version.js': "module.exports = 'one';",
  'package.json': '{}',
};
const PACKAGES = {
  'app.js': `import 'os'; import a from '@new/a/first'; import b from 'old'; import c from '#c';
    const version = a + b + c; export default ${routes};`,
  'c.js': "export default 'e';",
  'package.json': '{ "type": "module", "imports": { "#c": "./c.js" } }',
  'node_modules/@new/a/package.json': '{ "type": "module", "exports": { "./*": { "import": "./1/*.js" } } }',
  'node_modules/@new/a/1/first.js': "export default 'o';",
  'node_modules/old/package.json': '{ "main": "main" }',
  'node_modules/old/main.js': "module.exports = 'n';",
};
const REQUIRED_ES = {
  'app.cjs': `const version = require('./first.mjs').default; module.exports = ${routes};`,
  'first.mjs': "export { default } from './second.mjs';",
  'second.mjs': "export default 'one';",
};

/** The files, and what a deployment does to them. Null removes one. */
const CHANGES = {
  'a broken package.json, over ES modules': [PACKAGES, { 'package.json': BROKEN }],
  'a broken package.json, over CommonJS': [COMMONJS, { 'package.json': BROKEN }],
  'a broken package.json, over TypeScript': [TYPESCRIPT, { 'package.json': BROKEN }],
  'a package.json with another type': [COMMONJS, { 'package.json': '{ "type": "module" }' }],
  'a broken tsconfig.json': [TYPESCRIPT, { 'tsconfig.json': BROKEN }],
  'imported packages that are removed': [PACKAGES, { node_modules: null }],
  'an imported package that is upgraded': [
    PACKAGES,
    { 'node_modules/@new/a/package.json': '{ "exports": "./2.js" }', 'node_modules/@new/a/1': null },
  ],
  ...(process.features.require_module && {
    'a broken import of a required ES module': [REQUIRED_ES, { 'second.mjs': BROKEN }],
    'a broken ES module that chooses its module.exports': [
      {
        ...REQUIRED_ES,
        'first.mjs': `const all = { default: 'one' }; export { all as default, all as 'module.exports' };`,
      },
      { 'first.mjs': BROKEN },
    ],
  }),
};

for (const [name, [files, changes]] of Object.entries(CHANGES)) {
  t.test(name, async (t) => {
    const dir = scratch(t, files);
    const server = await start(t, path.join(dir, Object.keys(files)[0]));
    for (const [file, text] of Object.entries(changes)) {
      if (text === null) fs.rmSync(path.join(dir, file), { recursive: true });
      else fs.writeFileSync(path.join(dir, file), text);
    }
    await t.rejects(server.reload());
    t.equal(await afterCrash(server), 'one');
  });
}

t.test('a link to the app that is switched', async (t) => {
  const release = (version) => `const version = '${version}'; export default ${routes};`;
  const dir = scratch(t, { 'one/app.mjs': release('one'), 'two/app.mjs': release('two') });
  const link = path.join(dir, 'current');
  fs.symlinkSync('one', link);
  const server = await start(t, path.join(link, 'app.mjs'));
  fs.unlinkSync(link);
  fs.symlinkSync('two', link);
  t.equal(await afterCrash(server), 'one');
  await server.reload();
  t.equal(await afterCrash(server), 'two');
});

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

t.test('a deployment that comes while init runs', async (t) => {
  const dir = scratch(t, {
    'app.mjs': `import fs from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      const version = 'one';
      async function init() {
        fs.writeFileSync(new URL('begun', import.meta.url), '');
        while (!fs.existsSync(new URL('gate', import.meta.url))) await sleep(5);
      }
      export default { ...${routes}, init };`,
  });
  const starting = start(t, path.join(dir, 'app.mjs'));
  await until(() => fs.existsSync(path.join(dir, 'begun')));
  // The supervisor is on this thread, and has been sent the list by now.
  for (let turn = 0; turn < 3; turn++) await nextTurn();
  DEPLOYMENTS.broken(path.join(dir, 'app.mjs'));
  fs.writeFileSync(path.join(dir, 'gate'), '');
  t.equal(await afterCrash(await starting), 'one');
});
