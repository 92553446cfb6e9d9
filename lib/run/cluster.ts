// A program under node:cluster, which is also PM2's cluster mode. The primary keeps the port, and hands each connection
// to a worker. Each worker is a first copy, with extra copies of its own.
import cluster from 'node:cluster';
import { EventEmitter } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { host } from '../bridge/host.js';
import { configureQuietly, keepAliveOptions } from '../node-http/handle.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, ListenHandle, NodeServer } from '../node-http/node-internals.js';
import { environmentOf, pairsOf } from '../supervisor/exec.js';
import { variablesFor } from './launch/launch.js';
import type { RunOptions } from './options.js';
import { isManaged, planOf } from './plan.js';
import type { Copy } from './program.js';
import { examine, intakeOf, speaksHttp } from './servers.js';

interface ClusterHandle extends ListenHandle {
  onconnection(error: number, client: { fd: number; close(): void }): void;
}

/** Why a worker cannot have these options, if so. */
export function refusalOf(options: RunOptions): string | undefined {
  const plan = planOf(options, () => 2);
  if (plan.spread > 1) return 'the cluster spreads the connections, and --workers, --sticky and --model would too';
  return isManaged(plan) ? `the cluster keeps the port, which ${plan.inFront.join(', ')} would need` : undefined;
}

/** The environment of a worker that the primary is about to spawn, as NAME=value. */
export function withOptions(pairs: string[] = [], options: RunOptions): string[] {
  const env = environmentOf(pairs);
  return pairsOf({ ...env, ...variablesFor({ options }, env) });
}

/** A loop needs a listener. Nobody can connect to this one. */
function idleListener(): number {
  const folder = mkdtempSync(join(tmpdir(), 'pentaloop-'));
  try {
    return host.listen({ path: join(folder, 's') }, {}, 1, false);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The primary's connections go to the native loop. */
function feedLoop(server: NodeServer, handle: ClusterHandle): void {
  const { onconnection } = handle;
  handle.onconnection = (error, client) => {
    const { port } = intakeOf(server);
    if (error || !port) return onconnection.call(handle, error, client);
    configureQuietly(client.fd, { noDelay: server.noDelay });
    if (server.keepAlive) configureQuietly(client.fd, keepAliveOptions(true, server.keepAliveInitialDelay));
    port.link.native.take(client.fd);
    client.close();
  };
}

/** In a worker, where a server comes with a handle from the primary. */
export function listenInWorker(copy: Copy, server: NodeServer, args: ListenArguments, bind: Bind): void {
  const handle = server._handle as ClusterHandle | null;
  if (!handle) return copy.listen(server, args, bind);
  server._handle = null;
  // Under SCHED_NONE the handle is the socket itself.
  const isFed = !Reflect.has(handle, 'fd') && speaksHttp(server) && typeof examine(server) !== 'string';
  if (isFed) {
    const { close } = handle;
    const fd = idleListener();
    Object.assign(handle, { fd, close: (callback?: () => void) => (host.close(fd), close.call(handle, callback)) });
  }
  copy.listen(server, args, (given, onHandle) => {
    server._handle = handle;
    onHandle?.(handle);
    bind(given);
  });
  if (isFed) feedLoop(server, handle);
}

/** In an extra copy of a worker. The program has to take the branch that it took there, and to fork nothing. */
export function poseAsWorker(id: number): void {
  const worker = Object.assign(new EventEmitter(), {
    id,
    process,
    send: (message: unknown, ...rest: []) => process.send?.(message, ...rest),
    isConnected: () => true,
    isDead: () => false,
    disconnect: () => process.exit(0),
    kill: () => process.exit(0),
  });
  // A worker's listen() asks the primary by this.
  const _getServer = (server: NodeServer, asked: Record<string, unknown>): void => {
    const { address, port, addressType, backlog, fd, flags } = asked;
    server._listen2(...([address, port, addressType, backlog, fd, flags] as ListenArguments));
  };
  Object.assign(cluster, { isPrimary: false, isMaster: false, isWorker: true, worker, _getServer });
}
