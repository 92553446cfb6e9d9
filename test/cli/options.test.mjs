// One table of options stands behind run, serve and stage, and the manual says what it does.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { readCommandLine } from '../../dist/cli/command-line.js';
import { checkOptions, OPTIONS } from '../../dist/supervisor/options.js';
import { request, root, runCli, startCli } from '../support/index.mjs';
import { project } from './fixtures.mjs';

const COMMANDS = ['run', 'serve', 'stage'];
const rows = Object.entries(OPTIONS).map(([name, [, uses, usage]]) => {
  const [flag, value] = usage?.split(' ') ?? [];
  const [option, member] = name.split('.');
  return { name, option, member, uses, flag, value };
});
const manual = fs.readFileSync(path.join(root, 'docs/configuration.md'), 'utf8');
const namesIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, name]) => name);

t.test('the manual has every option, with its flags and commands', async (t) => {
  const lines = /^\| Option \|.*\n.*\n((?:\|.*\n)+)/m.exec(manual)[1].trim().split('\n');
  const documented = lines.flatMap((line) => {
    const [, names, flags, commands] = line.split('|').map(namesIn);
    return names.map((name) => [name, { flags, commands }]);
  });
  const actual = rows
    .filter(({ member }) => !member)
    .map(({ name, uses }) => {
      const flags = rows.filter(({ option, flag }) => option === name && flag).map(({ flag }) => flag);
      return [name, { flags, commands: COMMANDS.filter((command) => uses[command] === true) }];
    });
  t.strictSame(Object.fromEntries(documented), Object.fromEntries(actual));
  t.strictSame(
    namesIn(/`run` takes (`limits\..*?)\.\n\n/s.exec(manual)[1]),
    rows.filter(({ name, uses }) => /^(limits|timeouts)\./.test(name) && uses.run === true).map(({ name }) => name),
  );
});

t.test('each command checks an option, or refuses it with the reason', async (t) => {
  for (const command of COMMANDS) {
    // The members of broker stand or fall with it.
    for (const { name, option, member, uses } of rows.filter(({ name }) => !name.startsWith('broker.'))) {
      const use = uses[command];
      const options = { [option]: member ? { [member]: Symbol() } : Symbol() };
      const message = use === true ? `The option ${name} ` : `${command} does not take the option ${name}: ${use}`;
      t.throws(() => checkOptions(options, command), { code: 'ERR_INVALID_OPTION', message }, `${command}: ${name}`);
    }
  }
});

t.test('each command takes a flag and has it in its help, or refuses it with the reason', async (t) => {
  for (const command of COMMANDS) {
    const { code, stdout } = await runCli(t, [command, '--help-all']);
    t.equal(code, 0);
    for (const { option, member, uses, flag, value } of rows.filter(({ flag }) => flag)) {
      const samples = { N: ['7', 7], SIZE: ['7M', 7 << 20], 'PATH=DIR...': ['/a=b', { '/a': 'b' }] };
      const [typed, given] = samples[value] ?? ['7', !value ? true : value.endsWith('...') ? ['7'] : '7'];
      const read = () => readCommandLine(command, {}, value ? [flag, typed] : [flag]).options[option];
      const use = uses[command];
      t.equal(stdout.includes(`\n  ${flag} `), use === true, `${command} --help-all: ${flag}`);
      if (use === true) t.strictSame(read(), member ? { [member]: given } : given);
      else t.throws(read, { code: 'ERR_INVALID_OPTION', message: `${command} does not take ${flag}: ${use}` });
    }
  }
});

t.test('a refusal ends the command with 2, before any code runs', async (t) => {
  const options = project(t, {
    'program.js': 'console.log("ran")',
    'nested.json': '{ "limits": { "queue": 8, "frameBytes": 1 } }',
    'typo.json': '{ "timeouts": { "stalMs": 50 }, "wokers": 2 }',
  });
  for (const [line, stderr] of [
    ['run --host a program.js', /run does not take --host: the program chooses its address/],
    ['run --config nested.json program.js', /run does not take the option limits\.frameBytes: .* use pentaloop serve/],
    ['run --config typo.json program.js', /There is no option "wokers"/],
    ['stage app.mjs work --port 1', /stage does not take --port: .* Give it to pentaloop serve/],
    ['stage app.mjs work --config typo.json', /There is no option "wokers"/],
  ]) {
    t.match(await runCli(t, line.split(' '), options), { code: 2, stdout: /^$/, stderr }, line);
  }
});

t.test("stage leaves the front's options in a shared file alone", async (t) => {
  const front = { app: 'app.mjs', model: 'seda', workers: 2, port: 80, tls: { keyFile: 'none.pem' }, compress: true };
  const options = project(t, { 'front.json': JSON.stringify(front) });
  const result = await runCli(t, ['stage', 'app.mjs', 'work', '--config', 'front.json'], options);
  t.match(result, { code: 2, stderr: /Name the NATS server/ }, 'only the broker is missing');
});

t.test('serve --offload', async (t) => {
  const options = project(t, { 'pid.mjs': 'export default { http: () => String(process.pid) };' });
  const server = await startCli(t, ['serve', 'pid.mjs', '--port', '0', '--offload', 'GET /slow'], options);
  t.not((await request(server, '/slow')).text, (await request(server, '/')).text);
});

t.test('plain run does not load the table', async (t) => {
  const options = project(t, { 'loaded.cjs': 'console.log(Object.keys(require.cache).join("\\n"))' });
  const table = /supervisor.options\.js/;
  t.notMatch((await runCli(t, ['run', 'loaded.cjs'], options)).stdout, table);
  t.match((await runCli(t, ['run', '--workers', '1', 'loaded.cjs'], options)).stdout, table);
});
