// Workers and servers that must end while a handler or native code is at work.
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { appFile, connect, outcome, request, spawnNode, startProbedCli } from '../support/index.mjs';
import { underModels, until } from '../support/index.mjs';
import { authority } from '../tls/support.mjs';

const app = fileURLToPath(new URL('./apps/native.mjs', import.meta.url));
const placements = ['sped', 'amped', 'symped-process', 'amped-process'];

t.test('a handler that sits in execSync', (t) =>
  underModels(t, placements, async (t, { options }) => {
    const timeouts = { handlerMs: 1000, graceMs: 100 };
    const { server } = await startProbedCli(t, app, { ...options, timeouts });
    t.equal(await outcome(request(server, '/exec')), 504, 'is answered while it still sits there');
    await server.logged(/is being replaced.*handlerMs/);
    t.equal((await request(server, '/quick')).text, 'quick');
    server.child.kill('SIGTERM');
    t.match(await server.exit(), { code: 0, signal: null }, 'and does not keep the process');
  }),
);

t.test('execSync does not outlast the grace', (t) =>
  underModels(t, ['sped', 'mp'], async (t, { options }) => {
    const { server, journal } = await startProbedCli(t, app, { ...options, timeouts: { graceMs: 100 } });
    const reply = outcome(request(server, '/exec'));
    await journal.seen('stuck');
    server.child.kill('SIGTERM');
    t.equal(await reply, 500);
    t.match(await server.exit(), { code: 0, signal: null });
  }),
);

t.test('a worker ends while bcrypt hashes', (t) =>
  underModels(t, ['sped', 'amped', 'amped-process'], async (t, { options }) => {
    const { server, journal } = await startProbedCli(t, app, { ...options, timeouts: { graceMs: 30_000 } });
    const client = await connect(t, server);
    await client.request('/hash');
    server.child.kill('SIGHUP');
    await server.logged(/reloaded/);
    await until(() => journal.all('hashed').length === 1 || server.done, 'the old worker to finish');
    t.equal((await request(server, '/hash')).status, 200, 'the server outlives a reload');
    server.child.kill('SIGTERM');
    t.match(await server.exit(), { code: 0, signal: null });
    t.equal(journal.all('hashed').length, 2, 'and waits for the work as it closes');
  }),
);

// A copy of one ClientHello costs its sender nothing, so the loop has a long queue of them when the process exits.
t.test('process.exit() during TLS handshakes', async (t) => {
  const { identity } = authority(t)('slow', { rsaBits: 3072 });
  const app = appFile(t, "export default { http: () => 'hello' };");
  await underModels(t, ['amped', 'seda-process'], async (t, { options }) => {
    const settings = { ...options, app, host: '127.0.0.1', port: 0, tls: identity };
    const main = appFile(
      t,
      `import { once } from 'node:events';
      import net from 'node:net';
      import { Duplex } from 'node:stream';
      import tls from 'node:tls';
      import { serve } from 'pentaloop';
      const server = await serve(${JSON.stringify(settings)});
      process.on('exit', () => console.log(server.stats().connections));
      const hello = await new Promise((write) => tls.connect({ socket: new Duplex({ read() {}, write }) }));
      const sockets = Array.from({ length: 400 }, () => net.connect(server.port, '127.0.0.1'));
      await Promise.all(sockets.map((socket) => once(socket, 'connect')));
      for (const socket of sockets) socket.on('data', () => process.exit(7)).write(hello);`,
    );
    const { code, signal, stdout } = await spawnNode(t, [main]).exit();
    t.same([code, signal], [7, null]);
    // A loop that runs on crashes only now and then, so the code alone would seldom tell.
    t.equal(stdout, '0\n', 'the loop has stopped before OpenSSL is taken down');
  });
});

t.test('what a handler logs before an endless loop', (t) => {
  const source = `export default {
    http() {
      for (const log of [console.log, console.error]) ['first', 'second'].forEach((line) => log(line));
      for (;;);
    },
  };`;
  return underModels(t, placements, async (t, { options }) => {
    const { server } = await startProbedCli(t, appFile(t, source), { ...options, timeouts: { handlerMs: 1000 } });
    t.equal(await outcome(request(server, '/')), 504);
    server.child.kill('SIGTERM');
    const { stdout, stderr } = await server.exit();
    for (const output of [stdout, stderr]) t.match(output, 'first\nsecond\n');
  });
});
