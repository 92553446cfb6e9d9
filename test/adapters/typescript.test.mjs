import t from 'tap';
import { request, scratch, startCli } from '../support/index.mjs';

const serve = (file, ...more) => ['serve', file, '--host', '127.0.0.1', '--port', '0', ...more];
const tsconfig = (compilerOptions) => `// A comment.\n${JSON.stringify({ compilerOptions })}`;

async function answer(t, file, files) {
  const server = await startCli(t, serve(file, '--model', 'sped'), { cwd: scratch(t, files) });
  const { text } = await request(server, '/');
  t.equal(server.stderr, '');
  return text;
}

for (const type of ['commonjs', 'module']) {
  const manifest = JSON.stringify({ type });

  await t.test(`the tsconfig nearest to the app counts: ${type}`, async (t) => {
    const files = {
      'package.json': manifest,
      'tsconfig.json': tsconfig({ paths: { '@/*': ['./outer/*'] } }),
      'outer/word.ts': "export const word: string = 'outer';",
      'pkg/base.json': tsconfig({ paths: { '@/*': ['./lib/*'] } }),
      'pkg/tsconfig.json': '{ "extends": "./base.json" }',
      'pkg/lib/word.ts': "export const word: string = 'inner';",
      'pkg/src/app.ts': `import { word } from '@/word';
        export default { http: () => word + ' ' + process.env.TSX_TSCONFIG_PATH };`,
    };
    t.equal(await answer(t, 'pkg/src/app.ts', files), 'inner undefined');
  });

  for (const options of [{ baseUrl: '.' }, { paths: { '*': ['./*'] } }]) {
    await t.test(`a JSON file does not hide a package: ${type}, ${Object.keys(options)}`, async (t) => {
      const files = {
        'package.json': manifest,
        'tsconfig.json': tsconfig(options),
        'pentaloop.json': '{}',
        'config.json': '"file"',
        'node_modules/config/index.js': "module.exports = 'package';",
        'alone.json': '"alone"',
        'src/word.ts': "export const word: string = 'word';",
        'src/app.ts': `import { defineApp } from 'pentaloop';
          import config from 'config';
          import file from 'config.json';
          import alone from 'alone';
          import { word } from 'src/word';
          export default defineApp({ http: () => [config, file, alone, word].join() });`,
      };
      t.equal(await answer(t, 'src/app.ts', files), 'package,file,alone,word');
    });
  }
}
