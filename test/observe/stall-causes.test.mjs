// What a report says: the route, the user's line and the advice.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import ts from 'typescript';
import { adviceFor } from '../../dist/monitoring/advice.js';
import { StallLog } from '../../dist/monitoring/stall-log.js';
import { appFile, lacking, request, scratch, sleep, startProbedCli } from '../support/index.mjs';
import { app, heldFile, lineOf, startWatched } from './support.mjs';

const isLinux = process.platform === 'linux';

t.test('culprits and routes', async (t) => {
  const { stallOf } = await startWatched(t, app, { model: 'sped' });
  t.match(await stallOf('/spin'), {
    route: 'GET /spin',
    location: lineOf('spin'),
    advice: /uses `sampled`.*piscina/,
  });
  // By now the worker has called node:fs so often that V8 has optimised the way there.
  const { file, release } = heldFile(t);
  t.match(await stallOf(`/read?file=${file}`, release), {
    route: 'GET /read',
    location: lineOf('read'),
    advice: /^readFileSync.*node:fs\/promises/,
  });
  t.match(await stallOf('/hash'), {
    location: lineOf('hash'),
    advice: 'crypto.pbkdf2()',
  });
  t.match(await stallOf('/later/7'), { route: 'GET /later/:id', advice: isLinux ? /waited/ : /amped/ });
  t.match(await stallOf('/unrouted'), { route: 'GET /:id', location: lineOf('hold') });
  t.hasStrict(await stallOf('/timer'), { route: 'GET /timer' }, 'the request that has set the timer');
});

t.test('source maps', async (t) => {
  const source = `interface Unused {
      takes: 'lines';
    }
    export default {
      http(req): string {
        readFileSync(req.query.get('file'));
        return 'ok';
      },
    };
    import { readFileSync } from 'node:fs';`;
  const compile = (options) =>
    ts.transpileModule(source, { fileName: 'app.ts', compilerOptions: { module: 'esnext', ...options } });
  const { outputText, sourceMapText } = compile({ sourceMap: true, sourceRoot: '../src' });
  const dir = scratch(t, {
    'src/app.ts': source,
    'out dir/app.mjs': outputText,
    'out dir/app.js.map': sourceMapText,
    'src/inline.mjs': compile({ inlineSourceMap: true }).outputText,
    'broken/app.mjs': outputText,
    'broken/app.js.map': '{',
  });
  const mapped = 'src/app.ts:6:';
  const cases = {
    'src/app.ts': mapped,
    'out dir/app.mjs': mapped,
    'src/inline.mjs': mapped,
    'broken/app.mjs': 'broken/app.mjs:3:',
  };
  for (const [file, place] of Object.entries(cases)) {
    const { stallOf } = await startWatched(t, path.join(dir, file), { model: 'sped' });
    const held = heldFile(t);
    const stall = await stallOf(`/?file=${held.file}`, held.release);
    t.match(stall, { location: path.join(dir, place), stack: path.join(dir, place) }, file);
  }
});

t.test('advice', async (t) => {
  const advise = (name, file, context = { model: 'symped' }) =>
    adviceFor(
      [
        { name, file },
        { name: 'handle', file: '/app.js' },
      ],
      false,
      { variables: [] },
      { context },
    );
  t.match(advise('appendFileSync', 'node:fs'), 'createLogger()');
  t.match(advise('statSync', 'node:fs'), 'node:fs/promises');
  t.match(advise('syncBufferWrapper', 'node:zlib'), /^zlib blocks/);
  t.match(advise('scryptSync', 'node:internal/crypto/scrypt'), 'crypto.scrypt()');
  t.match(advise('readFileSync', '/own.js'), 'amped', "the app's own function of that name is not Node's");
  t.match(advise('work', '/own.js', { model: 'seda' }), 'forward()');
  t.notMatch(advise('work', '/own.js', { model: 'amped' }), 'try the model amped');
});

t.test('the log leaves out repeats, and says how many', async (t) => {
  const written = [];
  const log = new StallLog((text) => written.push(text));
  const at = (location, route) => ({ ms: 150, ended: true, workerId: 0, location, route, stack: 'at', advice: '' });
  for (const column of [1, 1, 2]) log.add(at(`/a.js:1:${column}`, 'GET /\n\u001b'), 0);
  t.equal(written.length, 1);
  t.match(written[0], 'in GET /\\n\\u001b, at');
  for (let line = 2; line <= 20; line++) log.add(at(`/a.js:${line}:1`), 59_000);
  t.equal(written.length, 10);
  t.match(written[1], /not logged since the last report: 2\.$/);
  log.add(at('/a.js:1:1'), 60_000);
  t.match(written[10], /not logged since the last report: 10\.$/);
});

const skip = fs.existsSync('/proc/self/schedstat') ? lacking('taskset') : "needs Linux's scheduler statistics";

t.test('a worker that gets no CPU has not stalled', { skip }, async (t) => {
  // The request takes at most 50 ms of CPU time, at the lowest priority and on the same CPU as a busy process. It lasts
  // long enough to be judged both while it goes on and when it ends.
  const source = `import fs from 'node:fs';
    import os from 'node:os';
    const ranMs = () => parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e6;
    export default { routes: {
      '/yield': () => (os.setPriority(19), fs.readlinkSync('/proc/thread-self').split('/').pop()),
      '/work': () => {
        for (const most = ranMs() + 50, end = performance.now() + 2300; ranMs() < most && performance.now() < end; );
        return 'ok';
      },
    } };`;
  const { server } = await startProbedCli(t, appFile(t, source), { model: 'sped' });
  const [, cpu] = /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'latin1'));
  const thread = (await request(server, '/yield')).text;
  execFileSync('taskset', ['-pc', cpu, thread]);
  const rival = spawn('taskset', [
    '-c',
    cpu,
    process.execPath,
    '-e',
    'console.log(); while (performance.now() < 2500);',
  ]);
  t.teardown(() => void rival.kill());
  await new Promise((resolve) => rival.stdout.once('data', resolve));
  await request(server, '/work');
  await sleep(100);
  server.child.kill('SIGTERM');
  t.hasStrict(await server.exit(), { code: 0, stderr: '' });
});
