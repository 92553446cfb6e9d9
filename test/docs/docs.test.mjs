// Holds the manual to the package. Each check also gets a faulty page, to show that it can fail.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { root } from '../support/scratch.mjs';
import { codeFaults, linkFaults, read, typeFaults } from './checks.mjs';

function filesIn(dir, pattern, recursive = true) {
  const names = fs.readdirSync(path.join(root, dir), { recursive }).filter((name) => pattern.test(name));
  return Object.fromEntries(names.map((name) => path.join(dir, name)).map((file) => [file, read(file)]));
}

const manual = { ...filesIn('.', /^(README|CHANGELOG)\.md$/, false), ...filesIn('docs', /\.md$/) };
const block = (...lines) => ['```ts', ...lines, '```\n'].join('\n');

t.test("every ts block compiles against the package's types", async (t) => {
  const faulty = [
    block("import { serve } from 'pentaloop';", "await serve({ app: 'app.ts', model: 'threads' });"),
    block("await serve({ app: 'app.ts' });"),
    block("import { nothing } from 'pentaloop/io';"),
  ].join('');
  // One run for both, since starting the compiler is most of the cost.
  const faults = typeFaults({ ...manual, 'faulty.md': faulty });
  const isPlanted = (fault) => fault.startsWith('faulty.md:');
  t.same(
    faults.filter((fault) => !isPlanted(fault)),
    [],
  );
  t.match(faults.filter(isPlanted), [/:3: .*"threads"/, /:6: Cannot find name 'serve'/, /:9: .*'nothing'/]);
});

t.test('every relative link and anchor resolves', async (t) => {
  t.same(linkFaults({ ...manual, 'bench/README.md': read('bench/README.md') }), []);

  const sound = '# A `b()`, c\n# A b c\n[x](#a-b-c) [x](#a-b-c-1) [x](../LICENSE) [x](https://example.com) `[x](y)`\n';
  const faulty = `${sound}[x](none.md) ![x](none.png)\n[x](api.md#none) [x](#d)\n[x]: gone.md\n${block('# d')}`;
  t.same(
    linkFaults({ 'docs/faulty.md': faulty }),
    ['4: none.md', '4: none.png', '5: api.md#none', '5: #d', '6: gone.md'].map((fault) => `docs/faulty.md:${fault}`),
  );
});

t.test('the README links to every page', async (t) => {
  const pages = Object.keys(manual).filter((page) => page !== 'README.md');
  t.same(
    pages.filter((page) => !manual['README.md'].includes(`](${page})`)),
    [],
  );
});

t.test('docs/errors.md has every code that the sources give, and no other', async (t) => {
  const sources = { ...filesIn('lib', /\.ts$/), ...filesIn('native', /\.(cc|h)$/) };
  t.same(codeFaults(sources, manual['docs/errors.md']), []);

  const page = '| `ERR_KEPT` | Unlike `ERR_NEW` |\n| `ERR_OLD` | |\n';
  const faults = codeFaults({ 'faulty.ts': "fail('ERR_KEPT'); fail('ERR_NEW'); code !== 'ERR_NODES';" }, page);
  t.same(faults, ['ERR_NEW is not listed', 'ERR_OLD is never given']);
});
