// As a service of systemd, and as process 1 of a container.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import t from 'tap';
import { freePort, lacking, request, root, runCli, scratch, until, within } from '../support/index.mjs';
import { STARTED } from './support.mjs';

const main = path.join(root, 'dist/cli/main.js');
const AS_PROCESS_1 = ['--user', '--map-root-user', '--pid', '--fork', '--kill-child'];
const noNamespaces = spawnSync('unshare', [...AS_PROCESS_1, 'true']).status !== 0 && 'unshare cannot make a namespace';
/** Node has no Unix datagram sockets. It prints each message after the id of its sender. */
const NOTIFY_SOCKET = `import socket, struct, sys
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
s.bind(sys.argv[1].replace('@', '\\0'))
print('bound')
while True:
  text, [(_, _, sender)], _, _ = s.recvmsg(999, 99)
  print(struct.unpack('3i', sender)[0], text.decode().replace('\\n', ' '))`;
const SERVED = `module.exports = { http(req) { if (req.url.endsWith('/spin')) for (;;); return 'served'; } };`;
const COMMANDS = {
  run: ['run', 'app.js'],
  'run --supervise': ['run', '--supervise', 'app.js'],
  serve: ['serve', 'served.js', '--host', '127.0.0.1'],
};

function launch(t, file, args, options) {
  const child = spawn(file, args, options);
  const closed = once(child, 'close');
  const run = { child, output: '', exit: () => within(closed, `${file} to end`) };
  t.teardown(() => (child.kill('SIGKILL'), run.exit()));
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
  return Object.assign(run, { seen: (pattern) => until(() => pattern.exec(run.output), String(pattern)) });
}

async function notified(t, args, name) {
  const cwd = scratch(t, { 'app.js': `${STARTED} process.on('SIGTERM', () => server.close());`, 'served.js': SERVED });
  const address = name ?? path.join(cwd, 'notify');
  const systemd = launch(t, 'python3', ['-uc', NOTIFY_SOCKET, address]);
  await systemd.seen(/bound/);
  const port = await freePort('127.0.0.1');
  const env = { ...process.env, PORT: port, NOTIFY_SOCKET: address, WATCHDOG_USEC: 150_000 };
  const service = launch(t, process.execPath, [main, ...args], { cwd, env });
  await systemd.seen(/READY=1/);
  return { systemd, service, server: { url: `http://127.0.0.1:${port}` } };
}

const noNotify = process.platform !== 'linux' ? 'it takes Linux' : lacking('python3');
for (const [name, args] of Object.entries({ ...COMMANDS, 'run sh': ['run', 'sh', '-c', 'node app.js'] })) {
  t.test(`${name} tells systemd its state`, { skip: noNotify }, async (t) => {
    const { systemd, service, server } = await notified(t, args, `@pentaloop-test-${process.pid}`);
    t.equal((await request(server, '/')).status, 200, 'it serves once it is ready');
    await systemd.seen(/WATCHDOG=1/);
    const reloads = name === 'serve' || args.includes('--supervise');
    if (reloads) t.match(await runCli(t, ['reload', String(service.child.pid)]), { code: 0 });
    service.child.kill('SIGTERM');
    await Promise.all([systemd.seen(/STOPPING=1/), service.exit()]);
    const lines = systemd.output.trim().split('\n').slice(1);
    t.same([...new Set(lines.map((line) => parseInt(line)))], [service.child.pid], 'all from the main process');
    const states = lines.map((line) => line.replace(/^\d+ |\d{4,}$/g, '')).filter((line) => line !== 'WATCHDOG=1');
    t.same(states, ['READY=1', ...(reloads ? ['RELOADING=1 MONOTONIC_USEC=', 'READY=1'] : []), 'STOPPING=1']);
  });
}

for (const [name, args] of Object.entries(COMMANDS)) {
  t.test(`${name} lets the watchdog starve when the program is stuck`, { skip: noNotify }, async (t) => {
    const { systemd, server } = await notified(t, args);
    await systemd.seen(/WATCHDOG=1/);
    request(server, '/spin').catch(() => {});
    let last = {};
    const isQuiet = () => {
      if (last.output !== systemd.output) last = { output: systemd.output, at: Date.now() };
      return Date.now() - last.at > 1000;
    };
    t.ok(await until(isQuiet, 'silence'));
  });
}

const ACTIVATED = {
  ...COMMANDS,
  'run with a flag of Node': ['run', '--no-warnings', 'app.js'],
  'serve --workers': [...COMMANDS.serve, '--workers', '2', '--model', 'symped'],
};
for (const [name, args] of Object.entries(ACTIVATED)) {
  t.test(`${name} takes systemd's socket`, { skip: lacking('systemd-socket-activate') }, async (t) => {
    const cwd = scratch(t, { 'app.js': STARTED, 'served.js': SERVED });
    const address = `127.0.0.1:${await freePort('127.0.0.1')}`;
    const service = launch(t, 'systemd-socket-activate', ['-l', address, process.execPath, main, ...args], { cwd });
    await service.seen(/Listening on/);
    const server = { url: `http://${address}` };
    t.equal((await request(server, '/')).status, 200, 'the request that has started it');
    if (name !== 'serve' && !args.includes('--supervise')) return;
    t.match(await runCli(t, ['reload', String(service.child.pid)]), { code: 0 });
    t.equal((await request(server, '/')).status, 200, 'after a reload');
  });
}

for (const [name, args] of Object.entries(COMMANDS)) {
  t.test(`${name} as process 1`, { skip: noNamespaces }, async (t) => {
    const orphan = `require('child_process').exec('true & echo $!; exit 5', (error, pid) => {
      const look = () => {
        try { process.kill(Number(pid), 0); setTimeout(look, 10); } catch { console.log('reaped', error.code); }
      };
      look();
    });`;
    const cwd = scratch(t, { 'app.js': STARTED + orphan, 'served.js': SERVED + orphan });
    const env = { ...process.env, PORT: '0' };
    const container = launch(t, 'unshare', [...AS_PROCESS_1, process.execPath, main, ...args], { cwd, env });
    t.equal((await container.seen(/reaped (\S+)/))[1], '5', 'the orphan is gone, and the program has its own status');
    await container.seen(/listening|serving/);
    process.kill(Number(execFileSync('pgrep', ['-P', String(container.child.pid)])), 'SIGTERM');
    t.same(await container.exit(), [name === 'serve' ? 0 : 143, null]);
  });
}
