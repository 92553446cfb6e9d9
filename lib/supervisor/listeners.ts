import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { lstatSync, rmSync } from 'node:fs';
import { connect, isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { type Endpoint, host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import { run } from '../bridge/run.js';
import { openGiven } from './given-sockets.js';
import type { ServeOptions, SocketOptions } from '../types/options.js';

const DEFAULT_PORT = 3000;
const DEFAULT_BACKLOG = 4096;
/** A free IPv4 port can be taken on IPv6. */
const PORT_ATTEMPTS = 16;

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** A socket file that nobody listens on is what a killed server leaves. */
async function removeIfStale(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return;
  const socket = connect(path);
  const failure = await once(socket, 'connect').then(() => undefined, codeOf);
  socket.destroy();
  if (failure === 'ECONNREFUSED') rmSync(path, { force: true });
}

/** Binds one port on every address that the machine has. Returns a descriptor for each, in their order. */
function bindAll([first, ...others]: string[], wanted: number, bind: (endpoint: Endpoint) => number): number[] {
  for (let attempt = 1; ; attempt++) {
    const bound = [bind({ host: first, port: wanted })];
    try {
      for (const address of others) bound.push(bind({ host: address, port: host.portOf(bound[0]) }));
      return bound;
    } catch (error) {
      const hasNoIPv6 = codeOf(error) === 'EADDRNOTAVAIL' || codeOf(error) === 'EAFNOSUPPORT';
      if (hasNoIPv6) return bound;
      for (const fd of bound) host.close(fd);
      if (wanted !== 0 || codeOf(error) !== 'EADDRINUSE' || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}

/** A server's listening sockets. They outlive the workers, so a connection waits while one is replaced. */
export class Listeners {
  /** Those of socket activation, which the command serves in place of any address. */
  static given: number[] = [];
  /** A set for each loop that accepts, with a socket for each address. */
  sets: number[][] = [];
  port = 0;
  private path: string | undefined;
  private authority = '';
  private ownsFile = true;

  static async open(options: ServeOptions, setCount: number): Promise<Listeners> {
    const listeners = new Listeners();
    const { path, host: name = 'localhost', port = DEFAULT_PORT, socket = {} } = options;
    try {
      if (Listeners.given.length > 0) listeners.adopt(Listeners.given, socket, setCount);
      else if (path === undefined) await listeners.openPort(name, port, socket, setCount);
      else await listeners.openPath(path, socket);
      return listeners;
    } catch (error) {
      listeners.close();
      (error as Error).message += ` (${path ?? `${name}:${port}`})`;
      throw error;
    }
  }

  /** For a node, whose one loop has no clients. */
  static none(): Listeners {
    return Object.assign(new Listeners(), { sets: [[]] });
  }

  url(scheme: string): string {
    return this.path === undefined ? `${scheme}://${this.authority}` : `unix:${this.path}`;
  }

  close(): void {
    if (this.path !== undefined && this.ownsFile && this.sets.length > 0) rmSync(this.path, { force: true });
    for (const fd of this.sets.flat()) host.close(fd);
    this.sets = [];
  }

  /** The loops share each socket. */
  private adopt(fds: number[], socket: SocketOptions, setCount: number): void {
    const [{ address }] = fds.map(openGiven);
    this.sets = Array.from({ length: setCount }, () => fds.map((fd) => processes.duplicate(fd)));
    this.ownsFile = false;
    if (!address) return void (this.path = `/dev/fd/${fds[0]}`);
    for (const fd of fds) run.configure(fd, { ...socket, noDelay: socket.noDelay ?? true });
    this.port = address.port;
    this.authority = `${isIPv6(address.address) ? `[${address.address}]` : address.address}:${address.port}`;
  }

  private async openPath(path: string, socket: SocketOptions): Promise<void> {
    await removeIfStale(path);
    this.sets = [[host.listen({ path }, socket, socket.backlog ?? DEFAULT_BACKLOG, false)]];
    this.path = resolve(path);
  }

  private async openPort(name: string, wanted: number, socket: SocketOptions, setCount: number): Promise<void> {
    const addresses =
      name === 'localhost' ? ['127.0.0.1', '::1'] : [(await lookup(name.replace(/^\[|\]$/g, ''))).address];
    const options = { ...socket, noDelay: socket.noDelay ?? true };
    const listen = (endpoint: Endpoint): number =>
      host.listen(endpoint, options, socket.backlog ?? DEFAULT_BACKLOG, setCount > 1);
    // Balanced listeners would share the port of another server, so a plain socket holds it until they are there.
    const bound = bindAll(addresses, wanted, setCount > 1 ? host.reservePort : listen);
    const port = (this.port = host.portOf(bound[0]));
    this.authority = `${isIPv6(name) ? `[${name}]` : name}:${port}`;
    if (setCount === 1) return void this.sets.push(bound);
    try {
      while (this.sets.length < setCount) {
        const set: number[] = [];
        this.sets.push(set);
        for (const address of addresses.slice(0, bound.length)) set.push(listen({ host: address, port }));
      }
    } finally {
      for (const fd of bound) host.close(fd);
    }
  }
}
