// The command that a report gives is run as it is printed, by a shell.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { scratch, spawnCli, spawnNode, until } from '../support/index.mjs';

const brief = ['--repeats', '1', '--warm-up-ms', '0', '--duration-ms', '400', '--connections', '2', '--rate', '20'];
const ODD = `it's "my" $HOME & *`;
/** Stands in for npx, and says which words the shell made of the command. */
const WORDS = `const npx = 'npx() { printf "%s\\\\0" "$@"; }; ';
  process.stdout.write(require('node:child_process').execSync(npx + process.argv[1]));`;

async function compare(t, files, args) {
  const cwd = scratch(t, files);
  const run = spawnCli(t, ['compare', '--json', 'out.json', ...brief, ...args], { cwd });
  await until(() => run.done, 'the comparison', 90_000);
  const [, lead, command] = /\n\n(.*run:)\n {2}(npx [^]*)\n$/.exec(run.stdout);
  const { stdout } = await spawnNode(t, ['-e', WORDS, command], { cwd }).exit();
  const [name, ...words] = stdout.split('\0').slice(0, -1);
  t.equal(name, 'pentaloop');
  return { cwd, lead, words };
}

t.test('an app with an odd name, and a config file whose model and workers were not measured', async (t) => {
  const files = {
    [`-${ODD}.mjs`]: `export default { http: () => 'ok' };`,
    'my config.json': '{ "model": "symped", "workers": 7, "host": "127.0.0.1", "port": 0 }',
  };
  const args = ['--models', 'sped', '--config', 'my config.json', '--', `-${ODD}.mjs`];
  const { cwd, words } = await compare(t, files, args);
  t.same(words, ['serve', `./-${ODD}.mjs`, '--config', 'my config.json', '--model', 'sped', '--workers', '1']);
  const server = spawnCli(t, words, { cwd });
  await until(() => server.stdout.includes('\n') || server.done, 'the ready line');
  t.match(server.stdout, '(model sped, 1 worker)');
});

t.test('the demo, with the number of workers', async (t) => {
  const { words } = await compare(t, {}, ['--demo', '--models', 'amped', '--workers', '1']);
  t.same(words, ['serve', '--demo', '--model', 'amped', '--workers', '1']);
});

t.test('an option of the config file that the pick does not take is named', async (t) => {
  const files = {
    'app.mjs': `export default { http: () => 'ok' };`,
    'c.json': '{ "app": "app.mjs", "offload": ["/slow"] }',
  };
  const { lead, words } = await compare(t, files, ['--config', 'c.json', '--models', 'amped']);
  t.match(lead, 'amped does not take offload. Take that out of c.json');
  t.same(words, ['serve', '--config', 'c.json', '--model', 'amped']);
});

t.test('a program keeps its arguments, which stay out of the JSON', async (t) => {
  const files = {
    'server.js': `require('node:http').createServer((req, res) => res.end()).listen(process.env.PORT, process.env.HOST);`,
  };
  const args = ['--model', ODD, '', 'a\nb', '=c'];
  const { cwd, words } = await compare(t, files, ['--program', 'server.js', '--models', 'sped', '--', ...args]);
  t.same(words, ['run', '--model', 'sped', 'server.js', ...args]);
  t.notMatch(fs.readFileSync(path.join(cwd, 'out.json'), 'utf8'), '$HOME');
});
