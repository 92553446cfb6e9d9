// The whole command. Which model wins depends on the machine, so these apps leave only one answer.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { runCli, spawnCli } from '../support/cli.mjs';
import { scratch } from '../support/scratch.mjs';
import { until, within } from '../support/until.mjs';

const quick = ['--repeats', '1', '--warm-up-ms', '0'];
const brief = [...quick, '--duration-ms', '200', '--connections', '2'];
/** A report of the first release. Today's must have all of its fields. */
const sample = JSON.parse(fs.readFileSync(new URL('report-v1.json', import.meta.url), 'utf8'));

async function compare(t, files, args) {
  const cwd = scratch(t, files);
  const run = spawnCli(t, ['compare', Object.keys(files)[0], '--json', 'out.json', ...args], { cwd });
  await until(() => run.done, 'the comparison', 90_000);
  const json = path.join(cwd, 'out.json');
  return { ...(await run.exit()), cwd, report: fs.existsSync(json) && JSON.parse(fs.readFileSync(json, 'utf8')) };
}

/** Every field with its type, as `results[].runs[].rate.median: number`. */
function fieldsOf(value, name = '') {
  if (value === null || name.endsWith('.outcomes')) return [];
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${name}[]`));
  if (typeof value !== 'object') return [`${name}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${name}.${key}`));
}

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // In a container there may be nobody to collect an orphan.
    return !(process.platform === 'linux' && /\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'latin1')));
  } catch {
    return false;
  }
}

t.test('six models, of which one fails to start and four answer with errors', async (t) => {
  const app = `let model;
    export default {
      init(context) { model = context.model; if (model === 'seda') throw new Error('not under seda'); },
      async http(req) {
        const asked = req.method === 'PUT' && req.header('x-key') === 'k' && (await req.text()) === 'hi';
        return asked && (model === 'amped' || req.path === '/') ? 'ok' : { status: 418 };
      },
    };`;
  const workload = [
    '--method',
    'put',
    '--header',
    'X-Key: k',
    '--body',
    'hi',
    '--path',
    '3:/',
    '--path',
    '/b',
    '--rate',
    '40',
  ];
  const { code, stdout, stderr, cwd, report } = await compare(t, { 'app.mjs': app }, [
    ...brief,
    ...workload,
    '--html',
    'out.html',
  ]);
  t.equal(code, 0);
  t.match(report, { version: 1, recommended: 'amped', options: { method: 'PUT' }, machine: { node: process.version } });
  t.same(
    report.results.map(({ model }) => model),
    ['mp', 'sped', 'symped', 'amped', 'seda', 'auto'],
  );
  t.match(report.results[4].failed, /not under seda/);
  for (const { model, runs } of report.results.filter(({ failed }) => !failed)) {
    const [peak, paced] = runs;
    t.ok(peak.served > 0 && peak.memoryBytes.median > 1e7, model);
    t.same(
      paced.paths.map(({ outcomes }) => outcomes),
      [{ 200: 6 }, model === 'amped' ? { 200: 2 } : { 418: 2 }],
    );
    if (model !== 'amped') t.equal(peak.paths[1].rate.max, 0, 'errors are no throughput');
  }
  const fields = new Set(fieldsOf(report));
  const always = fieldsOf(sample).filter((field) => !field.includes('.ties[]'));
  t.same(
    [...new Set(always)].filter((field) => !fields.has(field)),
    [],
    'every field of version 1 is still there',
  );
  t.match(stdout, /^seda +failed$[^]*^Recommended: amped$/m);
  t.match(stdout, /^Under mp, sped, symped and auto, \/b gave only 418\.$/m);
  t.notMatch(stdout, /NaN|undefined|null/);
  t.match(stderr, /^\[1\/18\] mp: warming up$/m);
  t.match(fs.readFileSync(path.join(cwd, 'out.html'), 'utf8'), '<h1>Recommended: amped</h1>');
});

t.test('a TCP app in TypeScript, in a sweep', async (t) => {
  const app = `export default { tcp: { framing: 'line', busy: 'full', message: (data: Buffer) => (String(data) === 'PING' ? 'PONG' : 'full') } };`;
  const sweep = ['--message', 'PING', '--models', 'sped', '--connections', '1', '--rate', '20,40', '--pipeline', '2'];
  const { report } = await compare(t, { 'app.ts': app }, [...brief, ...sweep]);
  const { runs } = report.results[0];
  t.same(
    runs.map((run) => `${run.connections} ${run.offeredRate}`),
    ['1 null', '1 20', '1 40', '2 null', '2 20', '2 40'],
  );
  t.match(runs[5], { served: 8, refusals: 0, errors: 0 });
  t.match(await compare(t, { 'app.ts': app }, [...brief, '--models', 'sped']), {
    code: 2,
    stderr: /serves TCP.*--message/,
  });
});

t.test('a message that a framing function never finds complete', async (t) => {
  const app = `export default { tcp: { framing: (bytes) => bytes.indexOf(10) + 1, message: () => 'ok' } };`;
  const args = [...brief, '--models', 'sped', '--message', 'PING', '--timeout-ms', '50'];
  t.match(await compare(t, { 'app.mjs': app }, args), {
    code: 1,
    stdout: /× timeout\); does --message lack its ending/,
  });
});

t.test('an outside client', async (t) => {
  const files = {
    'app.mjs': `export default { http: () => 'ok' };`,
    'client.mjs': `for (let i = 0; i < 5; i++) await (await fetch(process.argv[2])).text();`,
  };
  const options = [...quick, '--models', 'sped', '--run'];
  const { report } = await compare(t, files, [...options, `"${process.execPath}" client.mjs {url}`]);
  t.match(report.results[0].runs, [{ loop: 'external', served: 5, errors: 0, p99Ms: null }]);
  const failed = await compare(t, files, [...options, 'echo broken >&2; exit 3']);
  t.match(failed, { code: 1, stdout: /ended with 3\nbroken/, report: { recommended: null } });
});

t.test('a config file with a file URL as its app, and with proxyProtocol', async (t) => {
  const cwd = scratch(t, { 'my app.mjs': `export default { http: () => 'ok' };` });
  const config = { app: pathToFileURL(path.join(cwd, 'my app.mjs')), proxyProtocol: true };
  fs.writeFileSync(path.join(cwd, 'config.json'), JSON.stringify(config));
  // A server that still wanted the PROXY header would serve nothing, and so would fail.
  t.match(await runCli(t, ['compare', '--config', 'config.json', '--models', 'sped', ...brief], { cwd }), {
    code: 0,
    stdout: /^Recommended: sped$/m,
    stderr: /^Measuring without these options of config.json: proxyProtocol$/m,
  });
});

t.test('an app without the path, and no app', async (t) => {
  const files = { 'app.mjs': `export default { http: () => ({ status: 404 }) };` };
  t.match(await compare(t, files, [...brief, '--models', 'sped', '--path', '/none']), {
    code: 1,
    stdout: /\(\/none gave only 404\); name a path/,
  });
  t.match(await runCli(t, ['compare']), { code: 2, stderr: /Name an app/ });
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  t.test(`${signal} leaves no process behind`, async (t) => {
    const app = `import fs from 'node:fs';
      let noted;
      export default { http() { noted ??= fs.writeFileSync('pids/' + process.pid, '') ?? true; return 'ok'; } };`;
    const cwd = scratch(t, { 'app.mjs': app, 'pids/.keep': '' });
    const args = [
      'compare',
      'app.mjs',
      '--models',
      'sped,mp',
      '--connections',
      '1',
      '--warm-up-ms',
      '100',
      '--duration-ms',
      '60000',
    ];
    const run = spawnCli(t, args, { cwd });
    await run.logged(/sped: peak rate/);
    const pids = fs.readdirSync(path.join(cwd, 'pids')).map(Number).filter(Boolean);
    t.ok(pids.filter(isRunning).length >= 2);
    run.child.kill(signal);
    t.match(await within(run.exit(), 'the exit'), { code: signal === 'SIGINT' ? 130 : null });
    await until(() => !pids.some(isRunning), 'the servers to end');
  });
}
