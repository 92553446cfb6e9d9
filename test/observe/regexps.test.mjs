// A stall's sample interrupts the program. V8 cannot safely run one regular expression inside another.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { startProgram } from '../run/support.mjs';
import { request, scratch, startCli, until } from '../support/index.mjs';

const file = fileURLToPath(new URL('apps/regexps.ts', import.meta.url));
const lines = fs.readFileSync(file, 'utf8').split('\n');
const lineOf = (target) => lines.findIndex((line) => line.startsWith(`  '${target}'`)) + 1;

const stallsOf = ({ stderr }) =>
  stderr
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

function start(t, command) {
  const cwd = scratch(t, { 'config.json': JSON.stringify({ stallFormat: 'json', timeouts: { stallMs: 20 } }) });
  const args = ['--config', 'config.json', file];
  return command === 'run'
    ? startProgram(t, args, { cwd, env: { LISTENS: '1' } })
    : startCli(t, ['serve', '--host', '127.0.0.1', '--port', '0', ...args], { cwd });
}

for (const command of ['run', 'serve']) {
  for (const target of ['/short', '/global', '/last-match', '/global?later']) {
    t.test(`${command}: samples of ${target} change no result`, async (t) => {
      const server = await start(t, command);
      const replies = [];
      // The watcher may be slow to start.
      await until(async () => replies.push((await request(server, target)).text) && stallsOf(server).length > 0);
      for (let left = 20; left > 0; left--) replies.push((await request(server, target)).text);
      t.same([...new Set(replies)], ['0']);
      const [path] = target.split('?');
      const isNamed = ({ route, stack }) => route === `GET ${path}` && stack.includes(`regexps.ts:${lineOf(path)}:`);
      t.ok(stallsOf(server).some(isNamed), 'a report has the route, and the line of the source');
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

t.test("a test runner's search for leaks finds no global of the probe's", async (t) => {
  t.equal((await request(await start(t, 'run'), '/globals')).text, '0');
});
