import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { root, spawnNode } from '../support/index.mjs';
import { failsWith, project } from './fixtures.mjs';

const { engines, bin } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
const oldest = engines.node.replace('>=', '');
const main = path.join(root, bin.pentaloop);

function runAs(t, version, args) {
  const files = { 'version.cjs': `Object.defineProperty(process.versions, 'node', { value: '${version}' });` };
  return spawnNode(t, ['--require', './version.cjs', ...args], project(t, files)).exit();
}

await t.test('the command says which Node it needs', async (t) => {
  for (const command of ['serve', 'run']) {
    const result = await runAs(t, '20.5.1', [main, command, 'app.mjs']);
    t.same(
      [result.code, result.stderr],
      [1, `pentaloop: This is Node 20.5.1, and pentaloop needs Node ${oldest} or later\n`],
    );
  }
  failsWith(t, await runAs(t, '18.20.0', [main, '--version']), 'needs Node');
  for (const version of [`${oldest}.0`, '21.0.0']) t.equal((await runAs(t, version, [main, '--version'])).code, 0);
});

await t.test('and so does each import', async (t) => {
  for (const name of ['pentaloop', 'pentaloop/io', 'pentaloop/sys']) {
    failsWith(t, await runAs(t, '20.5.1', ['--eval', `require('${name}')`]), /needs Node[^]*ERR_UNSUPPORTED_NODE/);
  }
});
