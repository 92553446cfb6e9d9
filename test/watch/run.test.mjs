import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { request, scratch, spawnCli, until } from '../support/index.mjs';

const SERVER = `import { createServer } from 'node:http';
  import { word } from './word.js';
  const server = createServer(async (req, res) => {
    res.end(req.url === '/late' ? (await import('./late.mjs')).word : word + process.argv.slice(2));
  }).listen(0, '127.0.0.1', () => process.env.PENTALOOP_WORKER_ID > 0 || console.log('port', server.address().port));
  process.on('SIGTERM', () => process.env.STUBBORN || (console.log('goodbye'), process.exit()));`;
const word = (text) => `export const word = ${JSON.stringify(text)};\n`;

function watching(t, extension, { flags = [], env, first = word('one'), config = {} } = {}) {
  const dir = scratch(t, {
    'package.json': '{ "type": "module" }',
    'config.json': JSON.stringify(config),
    [`server.${extension}`]: SERVER,
    [`word.${extension}`]: first,
    'late.mjs': word('late'),
  });
  const run = spawnCli(t, ['run', '--config', 'config.json', ...flags, `server.${extension}`, '--watch'], {
    cwd: dir,
    env,
  });
  const ports = () => run.stdout.match(/(?<=^port )\d+/gm) ?? [];
  return Object.assign(run, {
    save: (file, text) => fs.writeFileSync(path.join(dir, file), text),
    /** The reply of the program's start with that number. Each has the port of the first. */
    async answer(start, target = '/') {
      await until(() => ports()[start - 1], `start ${start}`);
      return (await request({ url: `http://127.0.0.1:${ports()[0]}` }, target)).text;
    },
  });
}

for (const extension of ['js', 'ts']) {
  t.test(`a .${extension} program is restarted, and waits after a typo`, async (t) => {
    const run = watching(t, extension, { flags: ['--watch'] });
    t.equal(await run.answer(1), 'one--watch', 'a flag after the script is its own');
    run.save(`word.${extension}`, word('two'));
    t.equal(await run.answer(2), 'two--watch');
    t.match(run.stdout, /goodbye\nport/, 'the old one has ended first, in its own way');
    run.save(`word.${extension}`, '\nexport const word = = 1;');
    await run.logged(/word\.[jt]s:2[^]*exited with code 1\. A change starts it again/);
    const waiting = run.answer(2);
    run.save(`word.${extension}`, word('three'));
    t.equal(await waiting, 'three--watch', 'nobody is refused meanwhile');
    run.child.kill('SIGTERM');
    t.match(await run.exit(), { code: 143, stdout: /goodbye\n$/ });
  });
}

t.test('a program that is broken at first, ignores SIGTERM, and outlives no watcher', async (t) => {
  const config = { watch: true, timeouts: { graceMs: 100 } };
  const run = watching(t, 'js', { config, first: 'export {', env: { STUBBORN: '1' } });
  await run.logged(/A change starts it again/);
  run.save('word.js', word('one'));
  t.equal(await run.answer(1, '/late'), 'late');
  run.save('late.mjs', word('later'));
  t.equal(await run.answer(2, '/late'), 'later');
  run.child.kill('SIGKILL');
  await t.resolves(run.exit());
});

t.test('what only an extra copy has loaded is followed too', async (t) => {
  const run = watching(t, 'js', { flags: ['--watch', '--offload', '/late'] });
  t.equal(await run.answer(1, '/late'), 'late');
  run.save('late.mjs', word('later'));
  t.equal(await run.answer(2, '/late'), 'later');
});
