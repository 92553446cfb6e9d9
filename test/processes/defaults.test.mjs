// With no option, `serve` runs one copy of the app, in a process, as node does.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { appFile, connect, eachModel, range, request, root, scratch } from '../support/index.mjs';
import { start, startCli, until } from '../support/index.mjs';

const COUNTER = `let n = 0;
  console.error('loaded');
  export default { routes: { '/inc': () => String(++n) } };`;
const NOTICE = /memory is per worker/g;
const serveCli = (t, app, flags = [], options = {}) => startCli(t, ['serve', app, '--port', '0', ...flags], options);

async function stderrOf(server) {
  server.child.kill('SIGTERM');
  return (await server.exit()).stderr;
}

async function count(server) {
  const seen = [];
  while (seen.length < 8) seen.push(Number((await request(server, '/inc')).text));
  return seen;
}

t.test('a counter counts, under the command and the function', async (t) => {
  const app = appFile(t, COUNTER);
  const expected = range(8).map((n) => n + 1);
  const command = await serveCli(t, app);
  t.same(await count(command), expected);
  t.has(command, { model: 'sped', workers: 1 });
  t.equal(await stderrOf(command), 'loaded\n');
  t.same(await count(await start(t, app)), expected);
  t.same(await count(await start(t, app, { accept: 'acceptor' })), expected, 'nor does accept ask for more');
});

t.test('whatever asks for more copies gets one line about their memory', async (t) => {
  const app = appFile(t, COUNTER);
  const asked = { '--workers 2': 'symped', '--model amped': 'amped', '--sticky ip': 'amped', '--model auto': 'auto' };
  for (const [flags, model] of Object.entries(asked)) {
    const server = await serveCli(t, app, flags.split(' '));
    t.equal(server.model, model);
    t.equal((await stderrOf(server)).match(NOTICE)?.length, 1, flags);
  }
  t.notMatch(await stderrOf(await serveCli(t, app, ['--workers', '1'])), NOTICE);
});

t.test('the schedule runs in that one copy, and in its replacement', async (t) => {
  const app = appFile(
    t,
    `let runs = 0;
    console.error('loaded');
    export default {
      routes: { '/runs': () => ({ json: { runs, pid: process.pid } }) },
      schedule: { count: { cron: '* * * * * *', run: () => void runs++ } },
    };`,
  );
  const server = await serveCli(t, app);
  const counted = async (but) => {
    const { json } = await request(server, '/runs').catch(() => ({}));
    return json?.runs > 0 && json.pid !== but && json.pid;
  };
  const pid = await until(counted);
  t.equal(server.stderr, 'loaded\n');
  process.kill(pid, 'SIGKILL');
  t.ok(await until(() => counted(pid)));
});

t.test('a timer that throws while bcrypt hashes costs only the worker', async (t) => {
  const app = appFile(
    t,
    `import bcrypt from ${JSON.stringify(path.join(root, 'node_modules/bcrypt/bcrypt.js'))};
    export default { routes: { '/': 'up', '/crash'() {
      bcrypt.hash('secret', 10);
      setTimeout(() => { throw new Error('from a timer'); });
      return 'hashing';
    } } };`,
  );
  const server = await serveCli(t, app);
  await request(server, '/crash');
  await server.logged(/is being replaced: Error: from a timer/);
  t.equal((await request(server, '/')).text, 'up');
  server.child.kill('SIGTERM');
  t.has(await server.exit(), { code: 0 });
});

t.test('data that only threads can share is refused, with the cure', async (t) => {
  const [app, data] = [appFile(t, COUNTER), new SharedArrayBuffer(8)];
  await t.rejects(start(t, app, { data }), { code: 'ERR_INVALID_OPTION', message: /isolation: 'thread'/ });
  await t.resolves(start(t, app, { data, isolation: 'thread' }));
});

t.test("the app's listener hears a signal once, when its requests have finished", async (t) => {
  const source = (listener) => `import fs from 'node:fs';
    const note = (text) => fs.appendFileSync(new URL('notes', import.meta.url), text + ' ');
    setInterval(() => {}, 1000);
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, ${listener});
    export default {
      dispose: () => note('dispose'),
      routes: { '/': 'up', async '/held'() {
        console.error('held');
        while (!fs.existsSync(new URL('gate', import.meta.url))) await new Promise((go) => setTimeout(go, 5));
        return 'whole';
      } },
    };`;
  const exits = '(signal) => { note(signal); process.exit(0); }';
  const cases = [
    ['to the command', 'SIGTERM', 1, exits],
    ['SIGINT to the command', 'SIGINT', 1, exits],
    ['to the whole group', 'SIGTERM', -1, exits],
    ['Ctrl-C', 'SIGINT', -1, exits],
    ['a listener that takes its time, and never exits', 'SIGTERM', 1, '(signal) => setTimeout(note, 1500, signal)'],
  ];
  for (const [name, signal, sign, listener] of cases) {
    const dir = scratch(t, { 'app.mjs': source(listener), 'config.json': '{ "timeouts": { "graceMs": 600000 } }' });
    const server = await serveCli(t, 'app.mjs', ['--config', 'config.json'], { cwd: dir, detached: true });
    const idle = await connect(t, server);
    await idle.request('/');
    const reply = request(server, '/held');
    await server.logged(/held/);
    process.kill(sign * server.child.pid, signal);
    await idle.closed();
    fs.writeFileSync(path.join(dir, 'gate'), '');
    t.equal((await reply).text, 'whole', name);
    t.has(await server.exit(), { code: 0, stderr: 'held\n' });
    t.equal(fs.readFileSync(path.join(dir, 'notes'), 'utf8'), `dispose ${signal} `);
  }
});

t.test('SIGUSR2 to the command reaches the app, and ends the command once nothing listens', async (t) => {
  const app = appFile(t, `process.once('SIGUSR2', () => console.error('heard')); ${COUNTER}`);
  const server = await serveCli(t, app);
  await request(server, '/inc');
  server.child.kill('SIGUSR2');
  await server.logged(/heard/);
  t.equal((await request(server, '/inc')).text, '2');
  server.child.kill('SIGUSR2');
  t.has(await server.exit(), { signal: 'SIGUSR2' });
});

t.test('dispose and the listener are called even if a request and a run outlast the grace', (t) =>
  eachModel(t, async (t, { options, processes }) => {
    const dir = scratch(t, {
      notes: '',
      'app.mjs': `import fs from 'node:fs';
        const note = (word) => fs.appendFileSync(new URL('notes', import.meta.url), word + ' ');
        let busy = false;
        const hang = (word) => new Promise(() => (busy = word === 'request' || busy, note(word)));
        process.on('SIGTERM', () => busy && note('heard'));
        export default {
          http: () => hang('request'),
          schedule: { forever: { cron: '* * * * * *', run: () => hang('run') } },
          dispose: () => busy && note('dispose'),
        };`,
    });
    const notes = () => fs.readFileSync(path.join(dir, 'notes'), 'utf8');
    const server = await start(
      t,
      path.join(dir, 'app.mjs'),
      options.model === 'sped' ? { isolation: options.isolation } : options,
    );
    await until(() => notes() === 'run ');
    const reply = request(server, '/');
    await until(() => notes().includes('request'));
    await server.close({ graceMs: 0 });
    t.equal((await reply).status, 500);
    t.equal(notes(), `run request dispose ${processes ? 'heard ' : ''}`);
  }),
);
