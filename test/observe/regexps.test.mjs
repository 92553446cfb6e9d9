// A stall's sample interrupts the program. V8 cannot safely run one regular expression inside another.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { withRegExps } from '../../dist/monitoring/regexps.js';
import { startProgram } from '../run/support.mjs';
import { range, request, scratch, startCli, until } from '../support/index.mjs';

const file = fileURLToPath(new URL('apps/regexps.ts', import.meta.url));
const lines = fs.readFileSync(file, 'utf8').split('\n');
const lineOf = (target) => lines.findIndex((line) => line.startsWith(`  '${target}'`)) + 1;

const stallsOf = ({ stderr }) =>
  stderr
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

function start(t, command, ...flags) {
  const cwd = scratch(t, { 'config.json': JSON.stringify({ stallFormat: 'json', timeouts: { stallMs: 20 } }) });
  const args = [...flags, '--config', 'config.json', file];
  return command === 'run'
    ? startProgram(t, args, { cwd, env: { LISTENS: '1' } })
    : startCli(t, ['serve', '--host', '127.0.0.1', '--port', '0', ...args], { cwd });
}

for (const command of ['run', 'serve']) {
  for (const target of ['/short', '/global', '/last-match', '/short?later', '/global?later']) {
    t.test(`${command}: samples of ${target} change no result`, async (t) => {
      const server = await start(t, command);
      const [path] = target.split('?');
      const isNamed = ({ route, stack }) => route === `GET ${path}` && stack.includes(`regexps.ts:${lineOf(path)}:`);
      const replies = new Set();
      const ask = async () => replies.add((await request(server, target)).text);
      await until(async () => (await ask()) && stallsOf(server).some(isNamed), 'a report with the route and the line');
      for (let left = 20; left > 0; left--) await ask();
      t.same([...replies], ['0']);
    });
  }

  t.test(`${command}: an expression that never ends is reported while it runs`, async (t) => {
    const server = await start(t, command);
    t.equal((await request(server, '/short')).text, '0');
    request(server, '/endless').catch(() => {});
    const stall = await until(() => stallsOf(server).find(({ ended }) => !ended));
    t.match(stall, { route: 'GET /endless', location: new RegExp(`regexps\\.ts(:${lineOf('/endless')}:\\d+)?$`) });
  });
}

for (const flags of [[], ['--workers', '2'], ['--offload', '/globals'], ['--supervise']]) {
  t.test(`a test runner's search for leaks finds no global of ours: run ${flags.join(' ')}`, async (t) => {
    t.equal((await request(await start(t, 'run', ...flags), '/globals')).text, '0');
  });
}

t.test('the last match is kept, or else left alone', async (t) => {
  const NAMES = ['input', 'lastMatch', 'lastParen', 'leftContext', 'rightContext', ...range(9).map((n) => `$${n + 1}`)];
  const cases = [
    [/(a)(b)?/, 'xay', 'ran'],
    [/(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)/, 'abcdefghijkl', 'ran'],
    [/(k)=(\d+)/, `${'ü\n😀'.repeat(3_000_000)}k=12;`, 'ran'],
    [/a(?=(b))/, 'ab', 'spared'],
    [/a+/, 'a'.repeat(1_000_000), 'spared'],
  ];
  for (const [pattern, text, expected] of cases) {
    pattern.test(text);
    const before = NAMES.map((name) => RegExp[name]);
    const outcome = withRegExps(
      () => /(r)(an)/.exec('it ran')[0],
      () => 'spared',
    );
    const changed = NAMES.filter((name, at) => RegExp[name] !== before[at]);
    t.same({ outcome, changed }, { outcome: expected, changed: [] }, String(pattern));
  }
});
