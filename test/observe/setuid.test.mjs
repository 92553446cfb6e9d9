import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { describe } from '../../dist/cli/reach.js';
import { request, root, scratch, spawnCli, spawnNode, until } from '../support/index.mjs';

const program = `const server = require('node:http').createServer((req, res) => res.end('ok'));
  server.listen(0, '127.0.0.1', () => {
    process.setuid(65534);
    console.log(server.address().port);
  });`;
const skip = process.getuid() !== 0 && 'it needs root';

t.test('a program goes on when setuid has put the watcher out of its reach', { skip }, async (t) => {
  const cwd = scratch(t, { 'app.cjs': program });
  const hidden = path.join(cwd, 'hidden');
  fs.mkdirSync(hidden, { mode: 0o700 });
  for (const name of ['dist', 'package.json']) {
    fs.cpSync(path.join(root, name), path.join(hidden, name), { recursive: true });
  }
  for (const name of ['build', 'prebuilds', 'node_modules'])
    fs.symlinkSync(path.join(root, name), path.join(hidden, name));
  const { bin } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  const run = spawnNode(t, [path.join(hidden, bin.pentaloop), 'run', 'app.cjs'], { cwd });
  const port = await until(() => Number(run.stdout));
  await run.logged(/^pentaloop: stalls cannot be reported: /m);
  t.equal((await request({ port }, '/')).text, 'ok');
});

t.test('the user who has started a program still reaches it after setuid', { skip }, async (t) => {
  const source = `const server = require('node:http').createServer((req, res) => res.end(String(process.setuid(65534))));
    server.listen(0, '127.0.0.1', () => console.log(server.address().port));`;
  const run = spawnCli(t, ['run', 'app.cjs'], { cwd: scratch(t, { 'app.cjs': source }) });
  const port = await until(() => Number(run.stdout));
  const answers = () => describe(run.child.pid).then(Boolean, () => false);
  await until(answers);
  await request({ port }, '/');
  t.ok(await answers());
});
