// Help fits a screen and begins with examples, and a mistake on the command line is answered with what to type.
import t from 'tap';
import { OPTIONS } from '../../dist/supervisor/options.js';
import { runCli } from '../support/index.mjs';
import { project } from './fixtures.mjs';

const widest = (text) => Math.max(...text.split('\n').map(({ length }) => length));
const flagsIn = (text) => text.match(/(?<= )--[a-z][\w-]+/g) ?? [];

const overview = await runCli(t, ['--help']);
const commands = overview.stdout.split('Usage:')[1].match(/(?<=^ {2})\w+/gm);

t.test('the overview names the commands', async (t) => {
  for (const command of ['run', 'serve', 'reload', 'restart', 'compare', 'stage']) t.ok(commands.includes(command));
});

for (const words of [[], ...commands.map((command) => [command])]) {
  t.test(`pentaloop ${[...words, '--help'].join(' ')}`, async (t) => {
    const { code, stdout, stderr } = await runCli(t, [...words, '--help']);
    t.same([code, stderr], [0, '']);
    t.match(stdout, /^Examples:\n {2}pentaloop /);
    t.match(stdout.split('\n\n')[0], `pentaloop ${words.join('')}`, 'an example is of this command');
    t.ok(stdout.trimEnd().split('\n').length <= 24, 'at most 24 lines');
    t.ok(widest(stdout) <= 100, 'at most 100 columns');
    if (!stdout.includes('--help-all')) return;

    const all = (await runCli(t, [...words, '--help-all'])).stdout;
    t.ok(widest(all) <= 100, '--help-all is no wider');
    t.same(
      flagsIn(stdout).filter((flag) => !flagsIn(all).includes(flag)),
      ['--help-all'],
    );
    for (const [name, [check, uses, flag]] of Object.entries(OPTIONS))
      if (check && !flag && uses[words[0]] === true) t.match(all, new RegExp(` ${name}(,|\n)`));
  });
}

t.test('pentaloop help run', async (t) => {
  t.match(await runCli(t, ['help', 'run']), { code: 0, stdout: /^Usage: pentaloop run /m });
});

t.test('a mistake is answered with what to do next', async (t) => {
  const options = project(t, { 'a.js': 'console.log("ran")' });
  for (const [line, stderr] of [
    ['a.js', 'To run that script: pentaloop run a.js'],
    ['sevre app.mjs', 'Did you mean serve?'],
    ['frobnicate', 'See `pentaloop --help`'],
    ['run', 'as in: pentaloop run server.js'],
    ['run --ofload /a a.js', 'There is no flag --ofload. Did you mean --offload?'],
    ['run --frobnicate a.js', 'See `pentaloop run --help-all`'],
    ['run --offload', 'See `pentaloop run --help-all`'],
    ['run --offload GET /a a.js', "in one pair of quotes: --offload 'GET /reports/*'"],
    ['run --supervise --max-memory lots a.js', 'takes a size, such as 200M'],
    ['run --config none.json a.js', 'There is no config file none.json. Create it'],
    ['compare app.mjs --modls sped', 'Did you mean --models?'],
  ]) {
    t.match(await runCli(t, line.split(' '), options), { code: 2, stdout: /^$/, stderr }, line);
  }
  t.match(await runCli(t, ['run', 'a.js', '--offload=/a'], options), {
    code: 0,
    stdout: 'ran\n',
    stderr: '--offload comes after the script',
  });
});
