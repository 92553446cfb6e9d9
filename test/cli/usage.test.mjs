import fs from 'node:fs';
import { serve } from 'pentaloop';
import t from 'tap';
import { request, runCli, startCli } from '../support/index.mjs';
import { failsWith, project, takenPort } from './fixtures.mjs';

t.test('--version', async (t) => {
  const { version } = JSON.parse(fs.readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  t.match(await runCli(t, ['--version']), { code: 0, stdout: version });
});

t.test('flags, and the ready line', async (t) => {
  const options = project(t);
  for (const [flags, ending] of [
    [['--model', 'sped'], '(model sped, 1 worker)'],
    [['--model=amped', '--workers=3'], '(model amped, 3 workers)'],
    [['--workers', '2'], '(model symped, 2 workers)'],
  ]) {
    const server = await startCli(t, ['serve', 'app.mjs', '--host', '127.0.0.1', '--port', '0', ...flags], options);
    t.equal((await request(server, '/')).text, 'hello');
    t.equal(server.stdout, `pentaloop serving http://127.0.0.1:${server.port} ${ending}\n`);
    if (server.workers === 1) t.equal(server.stderr, '');
    else t.ok(await server.logged(/^pentaloop: memory is per worker[^\n]*\n$/));
  }
});

t.test('--demo needs no app', async (t) => {
  const server = await startCli(t, ['serve', '--demo', '--port', '0'], project(t));
  t.match(server.url, /^http:\/\/localhost:\d+$/);
  t.equal((await request(server, '/')).status, 200);
});

t.test('a malformed file URL is a bad option', async (t) => {
  const message = /The option app must be a path, or a file URL/;
  for (const app of [
    'file://app.mjs',
    new URL('file://app.mjs'),
    'file:///a%2Fb.mjs',
    'file:///100%.mjs',
    'file://[',
  ]) {
    await t.rejects(serve({ app, port: 0 }), { code: 'ERR_INVALID_OPTION', message }, String(app));
  }
  t.match(await runCli(t, ['compare', 'file://app.mjs']), { code: 2, stderr: message });
});

t.test('a mistake is named, without a stack', async (t) => {
  const options = project(t);
  const port = await takenPort(t);
  for (const [args, pattern] of [
    [['sreve'], 'sreve'],
    [['serve'], /app/],
    [['serve', 'app.mjs', 'extra.mjs'], 'extra.mjs'],
    [['serve', 'missing.mjs', '--port', '0'], 'missing.mjs'],
    [['serve', `${process.execPath}/app.mjs`, '--port', '0'], 'is not a file'],
    [['serve', 'app.mjs', '--wokers', '2'], 'wokers'],
    [['serve', 'app.mjs', '--model', 'fast'], /model/],
    [['serve', 'app.mjs', '--workers', 'many'], /workers/],
    [['serve', 'app.mjs', '--port'], /port/],
    [['serve', 'app.mjs', '--port', '80x'], /port/],
    [['serve', 'app.mjs', '--host', '127.0.0.1', '--port', `${port}`], new RegExp(`EADDRINUSE|${port}`)],
  ]) {
    await t.test(args.join(' '), async (t) => {
      const result = await runCli(t, args, options);
      failsWith(t, result, pattern);
      t.notMatch(result.stderr, /^\s+at /m);
    });
  }
});
