import { execFileSync, spawnSync } from 'node:child_process';
import path from 'node:path';
import t from 'tap';
import { connect, isRunning, outcome, request, root, runCli, scratch, until } from '../support/index.mjs';
import { release, supervised } from './supervised.mjs';

t.test('a crash costs only the requests that had started', async (t) => {
  const server = await supervised(t);
  const idle = await connect(t, server);
  // A replacement runs the code of the one that it replaces. That is read a turn after listen(), and this takes a timer.
  await idle.request('/soon');
  server.write('app.js', 'throw new Error("not deployed")');
  const load = server.load();
  for (const death of ['throw', 'exit', 'kill', 'abort']) {
    const half = await connect(t, server);
    const [waiting, cut] = [request(server, `/wait/${death}`), outcome(half.request(`/half/${death}`))];
    await Promise.all([server.noted(`wait ${death}`), server.noted(`half ${death}`), load.advance()]);
    t.equal((await request(server, `/${death}/now`, { body: 'x' })).status, 500, death);
    t.equal((await waiting).status, 500);
    t.equal(await cut, 'closed');
    t.match((await idle.request('/')).text, /^one /, 'an idle connection is served by the replacement');
    t.equal(server.notes().filter((note) => note === `${death} now`).length, 1);
  }
  await load.check(t, { mayFail: true });
  t.match(server.stderr, /exited with code 1, and is started again[^]*killed by SIGKILL, and is started again/);
});

t.test('every framing leaves a connection ready for the replacement', async (t) => {
  const source = `require('http').createServer((req, res) => req.resume().on('end', () => {
    if (req.url === '/chunked') res.write('a');
    res.statusCode = Number(req.url.slice(1)) || 200;
    res.end(req.url === '/large' ? Buffer.alloc(8 << 20) : String(process.pid));
    if (req.url === '/last') process.exit();
  })).on('listening', function () { console.log('listening ' + this.address().port); })
    .listen(0, '127.0.0.1').keepAliveTimeout = 60_000;`;
  const server = await supervised(t, { source });
  const head = (line, more = '') => `${line} HTTP/1.1\r\nHost: a\r\n${more}\r\n`;
  const cases = [
    [head('GET /chunked'), [200]],
    [head('GET /large'), [200]],
    [head('GET /204') + head('GET /304'), [204, 304]],
    [head('HEAD /') + head('GET /'), ['HEAD', 200]],
    [`${head('POST /', 'Expect: 100-continue\r\ncontent-LENGTH:  4\r\n')}\r\n\r\n`, [100, 200]],
    [`${head('POST /', 'Transfer-Encoding: chunked\r\n')}1;a=b\r\nx\r\n0\r\nSum: 1\r\n\r\n\r\n`, [200]],
    [head('GET /last'), [200]],
  ];
  const [old] = await server.who();
  const clients = [];
  for (const [text, replies] of cases) {
    const client = await connect(t, server);
    clients.push(client);
    client.write(text);
    for (const each of replies) {
      const { status } = await (each === 'HEAD' || each === 100 ? client.head() : client.reply());
      t.equal(status, each === 'HEAD' ? 200 : each);
    }
  }
  await server.logged(/started again/);
  const [pid] = await server.who();
  t.not(pid, old);
  for (const [index, client] of clients.entries()) t.equal((await client.request('/')).text, pid, cases[index][0]);
});

t.test('a reply without a length does not look whole', async (t) => {
  const server = await supervised(t);
  const [, pid] = await server.who();
  const client = await connect(t, server);
  client.send('/half/a', { version: '1.0' });
  await client.readUntil('half');
  const failure = new Promise((resolve) => client.socket.once('error', resolve));
  process.kill(Number(pid), 'SIGKILL');
  t.equal((await failure).code, 'ECONNRESET');
});

t.test('when either of two copies crashes, the other finishes its request', async (t) => {
  const server = await supervised(t, { flags: ['--workers', '2'] });
  const clientOf = (copy) =>
    until(async () => {
      const client = await connect(t, server);
      return (await client.request('/')).text.endsWith(` ${copy}`) && client;
    });
  for (const [dying, healthy] of ['10', '01']) {
    const [victim, idle, other] = [await clientOf(dying), await clientOf(dying), await clientOf(healthy)];
    const [, pid] = (await other.request('/')).text.split(' ');
    const slow = other.request(`/wait/${dying}`);
    await server.noted(`wait ${dying}`);
    t.equal((await victim.request('/throw')).status, 500);
    t.equal((await idle.request('/')).status, 200);
    server.write(dying);
    t.equal((await slow).text, `one ${pid} ${healthy}`);
    t.equal((await other.request('/')).status, 200);
    if (dying === '0') await until(() => !isRunning(pid));
  }
});

for (const flags of [[], ['--workers', '2', '--offload', '/spin/*']]) {
  t.test(`timeouts.handlerMs ${flags.join(' ')}`, async (t) => {
    const server = await supervised(t, { flags, config: { timeouts: { handlerMs: 2500 } } });
    const kept = await connect(t, server);
    await kept.request('/');
    const stuck = request(server, '/spin/a');
    await server.noted('spin a');
    const waiting = [kept.request('/'), request(server, '/')];
    t.equal((await stuck).status, 504);
    for (const reply of waiting) t.equal((await reply).status, 200);
    await server.logged(/stalled for .*supervised\.cjs:\d+[^]*timeouts\.handlerMs/);
    if (flags.length > 0) return;
    const [, pid] = await server.who();
    t.equal((await request(server, '/never')).status, 504, 'a handler that only waits');
    await until(async () => (await server.who())[1] !== pid);
  });
}

t.test('--max-memory', async (t) => {
  const server = await supervised(t, { flags: ['--max-memory', '290M'] });
  const load = server.load();
  const [, pid] = await server.who('/grow');
  await server.logged(/uses \d+ MB of memory, more than 290 MB, and is replaced/);
  await until(() => !isRunning(pid));
  await load.advance();
  await load.check(t);
});

t.test('a crash loop ends the command', async (t) => {
  const cwd = scratch(t, { 'app.js': `${release('one')} setTimeout(() => { throw new Error('no database'); }, 20);` });
  const stderr = /crash loop: the program has died 5 times.*no database/;
  t.match(await runCli(t, ['run', '--supervise', 'app.js'], { cwd }), { code: 1, stderr });
});

/** Leaves the supervisor no room for another, until the function that this returns is called. */
function takeDescriptors({ child }) {
  const prlimit = (...args) => execFileSync('prlimit', ['--pid', String(child.pid), ...args], { encoding: 'utf8' });
  const usual = prlimit('--nofile', '--output=SOFT', '--noheadings').trim();
  prlimit('--nofile=3:');
  return () => prlimit(`--nofile=${usual}:`);
}

t.test('a supervisor that lacks descriptors keeps trying', { skip: process.platform !== 'linux' }, async (t) => {
  const server = await supervised(t);
  const [, pid] = await server.who();
  const restore = takeDescriptors(server);
  process.kill(Number(pid), 'SIGKILL');
  const tries = () => server.stderr.match(/did not start \(.*(EMFILE|open files).*\), and is started again/g) ?? [];
  await until(() => tries().length > 5 || server.done, 'more tries than make a crash loop');
  t.notOk(server.done, server.stderr);
  restore();
  t.equal((await server.who())[0], 'one');
});

t.test(
  'a release whose descriptors find no room is started again',
  { skip: process.platform !== 'linux' },
  async (t) => {
    // The supervisor is sent the socket of a port that is new.
    const source = `${release('one')} process.on('SIGUSR2', () => require('net').createServer().listen(0, '127.0.0.1'));`;
    const server = await supervised(t, { source });
    const [, pid] = await server.who();
    const restore = takeDescriptors(server);
    process.kill(Number(pid), 'SIGUSR2');
    await until(() => /recvmsg.*started again/.test(server.stderr) || server.done, 'the report');
    t.notOk(server.done, server.stderr);
    restore();
    t.not((await server.who())[1], pid);
  },
);

t.test('input, signals and the exit code are as under node', async (t) => {
  const cwd = scratch(t, {
    'cat.js': 'process.stdin.pipe(process.stdout); console.log(process.argv[2], process.send);',
    'unref.js': "require('http').createServer().listen(0, '127.0.0.1').unref(); setTimeout(() => {}, 50);",
  });
  const args = [path.join(root, 'dist/cli/main.js'), 'run', '--supervise', 'cat.js', 'x'];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd, input: 'typed', encoding: 'utf8' });
  t.same([status, stdout], [0, 'x undefined\ntyped'], 'a program that has finished is not started again');
  t.match(await runCli(t, ['run', '--supervise', 'unref.js'], { cwd }), {
    code: 0,
    stderr: /^(pentaloop: to deploy new code, .*\n)?$/,
  });

  const source = `${release('one')} process.on('SIGHUP', () => console.error('heard')).on('SIGINT', () => process.exit(7));`;
  for (const [last, exit] of Object.entries({ SIGINT: { code: 7 }, SIGUSR2: { signal: 'SIGUSR2' } })) {
    const server = await supervised(t, { source });
    server.child.kill('SIGHUP');
    await server.logged(/heard/);
    server.child.kill(last);
    t.match(await server.exit(), exit, last);
  }
});
