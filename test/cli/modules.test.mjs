import t from 'tap';
import { request, runCli, startCli } from '../support/index.mjs';
import { failsWith, project } from './fixtures.mjs';

// A stage shows that the app's copy of the package is the one that the worker runs.
const body = "defineApp({ http: () => call('say', word), stages: { say: { handle: (text) => text } } })";
const esm = `import { call, defineApp } from 'pentaloop';\nconst word = 'hello';\nexport default ${body};\n`;
const cjs = `const { call, defineApp } = require('pentaloop');\nconst word = 'hello';\nmodule.exports = ${body};\n`;
const ts = esm.replace("const word = 'hello';", "enum Word { Hello = 'hello' }\nconst word: string = Word.Hello;");
const asModule = { 'package.json': '{ "type": "module" }' };

const kinds = {
  '.mjs': ['app.mjs', esm],
  '.cjs': ['app.cjs', cjs],
  '.js as CommonJS': ['app.js', cjs],
  '.js as a module': ['app.js', esm, asModule],
  '.js as TypeScript compiles it': [
    'app.js',
    `exports.__esModule = true;\n${cjs.replace('module.exports', 'exports.default')}`,
  ],
  '.ts as CommonJS': ['app.ts', ts],
  '.ts as a module': ['app.ts', ts, asModule],
  '.mts with a top-level await': ['app.mts', `await null;\n${ts}`],
  '.ts that imports .ts': ['app.ts', "export { default } from './inner.js';", { 'inner.ts': ts }],
  '.ts with a byte order mark and CRLF': ['app.ts', `\ufeff${ts.replaceAll('\n', '\r\n')}`],
  'a path with spaces, # and %': ['my app #1/100% é.mjs', esm],
};

for (const [name, [file, source, others]] of Object.entries(kinds)) {
  t.test(name, async (t) => {
    const options = project(t, { [file]: source, ...others });
    const server = await startCli(t, ['serve', file, '--port', '0', '--model', 'sped'], options);
    t.equal((await request(server, '/')).text, 'hello');
    t.equal(server.stderr, '');
  });
}

t.test('.ts in a worker process', async (t) => {
  const server = await startCli(t, ['serve', 'app.ts', '--port', '0', '--model', 'mp'], project(t, { 'app.ts': ts }));
  t.equal((await request(server, '/')).text, 'hello');
});

t.test('an app that fails to load stops the start, with its error', async (t) => {
  for (const [file, source, pattern] of [
    ['app.mjs', "\nthrow new Error('no database');", /no database[^]*app\.mjs:2/],
    ['app.ts', "type A = 1;\n\nthrow new Error('no database');", /no database[^]*app\.ts:3/],
    ['app.mjs', '\nexport default {;', /app\.mjs:2\n[^]*SyntaxError/],
    ['app.ts', 'export default {;', /app\.ts/],
    ['app.mjs', "import 'not-installed';", /not-installed/],
    ['app.mjs', "export default { init: () => new Promise(() => {}), http: () => '' };", /nothing can settle/],
    ['app.mjs', 'export const app = {};', /default/],
    ['app.mjs', "export default { init: () => Promise.reject(new Error('no key')), http: () => '' };", /no key/],
  ]) {
    const result = await runCli(t, ['serve', file, '--port', '0', '--workers', '2'], project(t, { [file]: source }));
    failsWith(t, result, pattern);
  }
});
