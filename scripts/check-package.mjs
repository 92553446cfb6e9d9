// Installs the package outside the checkout, and serves a TypeScript app from it under every model.
//
//   --from tarball   with --ignore-scripts, after publint and attw (the default)
//   --from source    the tarball without its prebuilds, compiled by the install script
//   --from git       the last commit, by a git URL
//   --node PATH      also with this Node; may be repeated
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { root, run } from './run.mjs';

const { values } = parseArgs({
  options: { from: { type: 'string', default: 'tarball' }, node: { type: 'string', multiple: true, default: [] } },
});
const nodes = [process.execPath, ...values.node.map((path) => resolve(path))];
const project = mkdtempSync(join(tmpdir(), 'pentaloop-user-'));
process.on('exit', () => rmSync(project, { recursive: true, force: true }));
process.chdir(project);
writeFileSync('package.json', '{ "private": true }');

/** @type {(...args: string[]) => void} */
const npm = (...args) => run('npm', [...args, '--loglevel=error', '--no-audit', '--no-fund', '--prefer-offline']);

/** @returns {string} the tarball */
function pack() {
  npm('pack', root);
  return resolve(readdirSync('.').find((name) => name.endsWith('.tgz')));
}

/** @type {Record<string, () => void>} */
const installers = {
  tarball() {
    const tarball = pack();
    run('publint', ['run', tarball, '--strict']);
    run('attw', [tarball]);
    npm('install', '--ignore-scripts', tarball);
  },
  source() {
    npm('install', '--ignore-scripts', pack());
    rmSync('node_modules/pentaloop/prebuilds', { recursive: true });
    assert.match(spawnSync(process.execPath, ['-e', 'require("pentaloop/sys")']).stderr.toString(), /ERR_NO_ADDON/);
    npm('rebuild', 'pentaloop');
  },
  git: () => npm('install', `git+${pathToFileURL(root)}`),
};
assert.ok(Object.hasOwn(installers, values.from), `--from is one of ${Object.keys(installers).join(', ')}`);
installers[values.from]();
assert.equal(existsSync('node_modules/pentaloop/build'), values.from === 'source', 'only a source install compiles');

cpSync(join(root, 'test/package/app.ts'), 'app.ts');
for (const name of ['client.mts', 'client.cts']) cpSync(join(root, 'test/package/client.ts'), name);
run('tsc', [
  ...['--strict', '--module', 'node16', '--target', 'es2022', '--outDir', 'out', 'app.ts', 'client.mts', 'client.cts'],
  ...['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')],
]);

for (const node of nodes) {
  const options = { env: { PATH: dirname(node) }, timeout: 120_000, stdio: ['ignore', 'pipe', 'inherit'] };
  for (const client of ['out/client.mjs', 'out/client.cjs']) {
    assert.equal(execFileSync(node, [client], options).toString(), 'mp\nsped\nsymped\namped\nseda\nauto\n');
  }
  const command = spawn(
    'node_modules/.bin/pentaloop',
    ['serve', 'app.ts', '--host', '127.0.0.1', '--port', '0'],
    options,
  );
  const exit = once(command, 'exit');
  try {
    const [line] = await Promise.race([once(command.stdout, 'data'), exit]);
    const url = /^pentaloop serving (\S+)/.exec(line)?.[1];
    assert.ok(url, 'the command prints its ready line');
    assert.equal(await (await fetch(new URL('/hello', url))).text(), 'HELLO from sped');
  } finally {
    command.kill();
    await exit;
  }
  const version = execFileSync(node, ['--version']).toString().trim();
  console.log(`From ${values.from}, Node ${version}: every model by import and by require, and the command`);
}
