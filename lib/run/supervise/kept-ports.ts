// The supervisor's listening sockets, and the connections that are between two releases.
import { rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { host } from '../../bridge/host.js';
import { ledger, type LeftConnection, Standing } from '../../bridge/ledger.js';
import { failureReply, type PortName } from './messages.js';

/** For a client that is still sending: a close would reset the connection, and take the reply with it. */
const LINGER_MS = 2000;

interface KeptPort {
  name: PortName;
  fd: number;
  /** Idle connections. What their clients send waits in the kernel. */
  waiting: number[];
}

function answer(fd: number, status: 500 | 504): void {
  const socket = new Socket({ fd }).on('error', () => {});
  socket.end(failureReply(status)).resume().unref();
  setTimeout(() => socket.destroy(), LINGER_MS).unref();
}

export class KeptPorts {
  private readonly ports = new Map<string, KeptPort>();
  private readonly paths = new Set<string>();

  get all(): readonly Readonly<KeptPort>[] {
    return [...this.ports.values()];
  }

  add(name: PortName, fd: number): void {
    this.close(name.key);
    this.ports.set(name.key, { name, fd, waiting: [] });
    if (name.path) this.paths.add(name.path);
  }

  /** The file of a Unix socket stays until `removeFiles()`. */
  close(key: string): void {
    const port = this.ports.get(key);
    this.ports.delete(key);
    for (const fd of port ? [port.fd, ...port.waiting] : []) host.close(fd);
  }

  /** Those of the ports that have been closed. */
  removeFiles(): void {
    for (const path of this.paths) {
      if (this.all.some(({ name }) => name.path === path)) continue;
      this.paths.delete(path);
      try {
        rmSync(path);
      } catch {
        // It has gone already.
      }
    }
  }

  takeOver({ fd, standing }: LeftConnection, timedOut = false): void {
    if (standing === Standing.Started) return answer(fd, timedOut ? 504 : 500);
    const port = standing === Standing.Idle && this.all.find((each) => ledger.cameFrom(fd, each.fd));
    if (port) port.waiting.push(fd);
    else host.close(fd);
  }

  /** Up to `most` of the connections that wait for those ports. They are the caller's. */
  takeWaiting(keys: Iterable<string>, most: number): { keys: string[]; fds: number[] } {
    const taken = { keys: [] as string[], fds: [] as number[] };
    for (const key of keys) {
      for (const fd of this.ports.get(key)?.waiting.splice(0, most - taken.fds.length) ?? []) {
        taken.keys.push(key);
        taken.fds.push(fd);
      }
    }
    return taken;
  }
}
