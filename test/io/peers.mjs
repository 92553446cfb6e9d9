// What the tests of pentaloop/io talk to. All of it is on loopback, and ends with its test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { spawnNode } from '../support/cli.mjs';
import { freePort, ownHost } from '../support/ports.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

export const host = '127.0.0.1';

/** A node:net server. `sockets` lists every connection that it has had, and `open()` those that are left. */
export async function peer(t, onSocket = () => {}, where = { host, port: 0 }) {
  const sockets = [];
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.push(socket.on('error', () => {}));
    onSocket(socket);
  });
  await once(server.listen(where), 'listening');
  const stop = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  t.teardown(stop);
  const address = where.path ? where : { host: where.host, port: server.address().port };
  return { address, sockets, stop, open: () => sockets.filter((socket) => !socket.destroyed) };
}

export const echo = (socket) => socket.pipe(socket);

/** A server that keeps what it is sent, as `text`. */
export async function collector(t, where) {
  const state = { text: '' };
  const keep = (socket) => socket.setEncoding('utf8').on('data', (text) => (state.text += text));
  return Object.assign(state, await peer(t, (socket) => keep(socket).on('end', () => socket.end()), where));
}

/** An address that this test holds and does not listen on: the near end of a connection. */
export async function refusingAddress(t) {
  const socket = net.connect({ ...(await peer(t)).address, localAddress: host });
  t.teardown(() => socket.destroy());
  await once(socket, 'connect');
  return { host, port: socket.localPort };
}

/** A Unix socket's path in a folder of the test's own. */
export const socketPath = (t) => path.join(scratch(t), 'peer.sock');

export async function startRedis(t) {
  const address = { host: ownHost, port: await freePort(ownHost) };
  const args = ['--bind', ownHost, '--port', address.port, '--save', '', '--dir', scratch(t)];
  const child = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  await once(child, 'spawn');
  const ended = once(child, 'close');
  t.teardown(() => (child.kill('SIGKILL'), ended));
  let log = '';
  child.stdout.on('data', (text) => (log += text));
  await until(() => log.includes('Ready to accept') || child.exitCode !== null, 'redis-server to start');
  if (child.exitCode !== null) throw new Error(`redis-server did not start\n${log}`);
  return address;
}

/** Runs the source of a module as a plain script, with pentaloop/io as `io`. */
export function script(t, source, options) {
  const dir = scratch(t, { 'script.mjs': `import * as io from 'pentaloop/io';\n${source}` });
  return spawnNode(t, [path.join(dir, 'script.mjs')], options);
}
