// Several apps on one broker.
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { appIdOf } from '../../dist/worker/remote/app-id.js';
import { request, scratch, start, startProbedCli } from '../support/index.mjs';
import { skip, startBroker, startNode, watch } from './support.mjs';

const entry = `import { forward } from 'pentaloop';
import { handle } from './render.js';
export default { http: () => forward('render', {}), stages: { render: { workers: 1, handle } } };`;

/** Only a module that the entry imports tells these apart. */
function appSaying(t, text) {
  const files = {
    'package.json': '{ "name": "app", "type": "module" }',
    'app.js': entry,
    'render.js': `export const handle = () => '${text}';`,
  };
  return path.join(scratch(t, files), 'app.js');
}

t.test('a node takes only the jobs of its own app, wherever that lies', { skip }, async (t) => {
  const broker = { url: (await startBroker(t)).url, stages: ['render'] };
  const seen = await watch(t, broker.url, 'pentaloop.stage.>');
  const { server: shop } = await startProbedCli(t, appSaying(t, 'shop'), { broker, workers: 1 });
  await startNode(t, appSaying(t, 'blog'), ['render'], { broker });
  const ask = () => request(shop, '/', { headers: { Authorization: 'Bearer s3cr3t' } });
  t.equal((await ask()).status, 503);
  await ask();
  t.ok(await shop.logged(/"render" for this app.*the code \w+.*the code \w+.*broker\.prefix/), 'the log has the cure');

  await startNode(t, appSaying(t, 'shop'), ['render'], { broker });
  const texts = new Set();
  for (let n = 0; n < 20; n++) texts.add((await ask()).text);
  t.same([...texts], ['shop']);
  t.ok(seen.length > 0);
  t.notMatch(seen.map((message) => message.string()).join(), 's3cr3t', 'what every node hears has no head');
});

t.test('a prefix says that newer code is the same app', { skip }, async (t) => {
  const broker = { url: (await startBroker(t)).url, stages: ['render'], prefix: 'shop' };
  const front = await start(t, appSaying(t, 'old'), { broker, workers: 1 });
  await startNode(t, appSaying(t, 'new'), ['render'], { broker });
  t.equal((await request(front, '/')).text, 'new');
});

t.test('what counts as the code of an app', async (t) => {
  const idOf = (files) => appIdOf(pathToFileURL(path.join(scratch(t, files), Object.keys(files)[0])).href);
  const aliased = '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }';
  const counted = {
    'a require without an ending': [{ 'app.js': "require('./lib')" }, 'lib/index.js'],
    'an import of an import': [{ 'app.mjs': "import './a.mjs'", 'a.mjs': 'export * from "./b.mjs"' }, 'b.mjs'],
    'a circle': [{ 'app.js': "require('./a')", 'a.js': "require('./app'); require('./b')" }, 'b.js'],
    'a lazy import': [{ 'app.mjs': "() => import('./a.mjs')" }, 'a.mjs'],
    'a computed import': [{ 'app.mjs': 'import(`./stages/${name}.mjs`)' }, 'stages/render.mjs'],
    'a computed require': [{ 'app.js': "require('./stages/' + name)" }, 'stages/render.js'],
    JSON: [{ 'app.js': "require('./site.json')" }, 'site.json'],
    TypeScript: [{ 'app.ts': "import { a } from './a.js'" }, 'a.ts'],
    'an alias': [{ 'app.ts': "import { a } from '@/a'", 'tsconfig.json': aliased }, 'src/a.ts'],
    'a #name': [{ 'app.mjs': "import '#a'", 'package.json': '{ "imports": { "#a": "./a.js" } }' }, 'a.js'],
  };
  for (const [what, [files, file]] of Object.entries(counted)) {
    const [one, same, other] = ['1', '1', '2'].map((text) => idOf({ ...files, [file]: text }));
    t.same([one === same, one === other], [true, false], what);
  }
  const base = {
    'app.js': "require('dep');\n",
    'package.json': '{ "name": "shop" }',
    'node_modules/dep/index.js': '1',
  };
  t.not(idOf(base), idOf({ ...base, 'package.json': '{ "name": "blog" }' }), "the package's name");
  const elsewhere = {
    'app.js': "require('dep');\r\n",
    'node_modules/dep/index.js': '2',
    'local.js': '',
    '.env': 'A=1',
  };
  t.equal(idOf(base), idOf({ ...base, ...elsewhere }), 'not line endings, installed packages or other files');
});
