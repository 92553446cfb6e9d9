// A supervised program's listen(). Node binds a port that is new, and the supervisor gets the socket. A later release
// that asks for the same is given that socket, with the connections that wait in it.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';
import { run } from '../../bridge/run.js';
import type { Bind } from '../../node-http/listen.js';
import type { ListenArguments, ListenHandle, NodeServer } from '../../node-http/node-internals.js';
import { clearInterval, setInterval } from '../../timers.js';
import { intakeOf } from '../servers.js';
import type { PortName } from './messages.js';

/** libuv's TCP or pipe handle, with what only this file needs. */
interface UvHandle extends ListenHandle {
  constructor: new (kind: number) => UvHandle;
  open(fd: number): number;
  onconnection(...args: unknown[]): void;
}

const SERVER_KIND = 1;
const NEVER_MS = 2 ** 31 - 1;

/** Another handle on the same socket. */
function twinOf(handle: UvHandle): UvHandle {
  const twin = new handle.constructor(SERVER_KIND);
  twin.open(processes.duplicate(handle.fd));
  return twin;
}

/** libuv removes the file when it closes the handle that has bound it, and the next release needs that file. */
function withoutItsFile(handle: UvHandle, path: string): UvHandle {
  const [twin, aside] = [twinOf(handle), `${path}.${process.pid}`];
  fs.renameSync(path, aside);
  handle.close();
  fs.renameSync(aside, path);
  return twin;
}

/** For a server that Node serves. libuv stops accepting only as a handle closes, so a twin accepts in its place. */
function acceptByTwin(server: NodeServer, handle: UvHandle): void {
  const { listen, ref, unref, close } = handle;
  handle.listen = (backlog) => {
    if (handle.getsockname?.({}) || run.listen(handle.fd, backlog) !== 0) return listen.call(handle, backlog);
    const keepAlive = setInterval(() => {}, NEVER_MS);
    let twin: UvHandle | undefined;
    const accept = (on: boolean): void => {
      if (!on) return void (twin = void twin?.close());
      if (twin || handle.fd < 0) return;
      twin = twinOf(handle);
      twin.onconnection = (...args) => handle.onconnection(...args);
      twin.listen(backlog);
      twin.unref();
    };
    steps.ref = () => keepAlive.ref();
    steps.unref = () => keepAlive.unref();
    steps.close = () => (accept(false), clearInterval(keepAlive));
    intakeOf(server).accept = accept;
    accept(true);
    return 0;
  };
  const steps: Record<string, (() => unknown) | undefined> = {};
  for (const [name, own] of Object.entries({ ref, unref, close })) {
    handle[name as 'close'] = (callback) => {
      steps[name]?.();
      own.call(handle, callback);
    };
  }
}

/** Programs remove their socket's file before they listen, and as they end. Another release is serving on it then. */
function spareFiles(isKept: (path: string) => boolean): void {
  const guard = (owner: object, name: string, succeed: (last: unknown) => unknown): void => {
    const original = Reflect.get(owner, name) as (...args: unknown[]) => unknown;
    Reflect.set(owner, name, (...args: unknown[]) =>
      typeof args[0] === 'string' && isKept(resolve(args[0])) ? succeed(args.at(-1)) : original(...args),
    );
  };
  for (const name of ['unlink', 'rm']) {
    guard(fs, `${name}Sync`, () => undefined);
    guard(fs, name, (callback) => process.nextTick(callback as () => void, null));
    guard(fs.promises, name, () => Promise.resolve());
  }
  syncBuiltinESMExports();
}

export class InheritedPorts {
  /** Those that the supervisor has, by key. The descriptors are this object's. */
  private readonly kept = new Map<string, { name: PortName; fd: number }>();
  private readonly open = new Map<string, { server: NodeServer; path: string | undefined; announced: boolean }>();
  private sparesFiles = false;

  constructor(
    names: PortName[],
    fds: number[],
    private readonly onClosed: (key: string) => void,
  ) {
    names.forEach((name, index) => this.keep(name, fds[index]));
  }

  get servers(): NodeServer[] {
    return [...this.open.values()].map(({ server }) => server);
  }

  serverOf(key: string): NodeServer | undefined {
    return this.open.get(key)?.server;
  }

  keyOfServer(server: NodeServer): string {
    return [...this.open].find(([, each]) => each.server === server)?.[0] as string;
  }

  isInherited(server: NodeServer): boolean {
    return [...this.kept.keys()].some((key) => this.serverOf(key) === server);
  }

  isAnnounced(key: string): boolean {
    return this.open.get(key)?.announced === true;
  }

  forget(key: string): void {
    const port = this.kept.get(key);
    this.kept.delete(key);
    if (port) host.close(port.fd);
  }

  bindFor(server: NodeServer, bind: Bind): Bind {
    return (args, onHandle) => {
      if (server._handle) return bind(args, onHandle);
      const [address, port, , backlog] = args;
      let key = this.keyOf(args);
      // A program may find a free port by listening on any, close it, and then ask for it by its number.
      for (const [other, { name }] of this.kept) {
        const isSame = name.label === `port ${port}` && (JSON.parse(other) as unknown[])[0] === address;
        if (isSame && !this.open.has(other)) key = other;
      }
      const path = port === -1 && address && !address.startsWith('\0') ? resolve(address) : undefined;
      if (path && (this.kept.get(key)?.name.path !== path || !fs.existsSync(path))) this.forget(key);
      const fd = this.kept.get(key)?.fd;
      bind(fd === undefined ? args : [null, null, null, backlog, processes.duplicate(fd)], (made) => {
        const handle = path && fd === undefined ? withoutItsFile(made as UvHandle, path) : (made as UvHandle);
        server._handle = handle;
        acceptByTwin(server, handle);
        this.follow(key, server, handle, path);
        onHandle?.(handle);
      });
    };
  }

  /** What the supervisor has to be told of a server that listens. */
  announce(server: NodeServer): { port: PortName; fds: number[] } | undefined {
    const [key, open] = [...this.open].find(([, each]) => each.server === server && !each.announced) ?? [];
    if (key === undefined || !open) return undefined;
    open.announced = true;
    const known = this.kept.get(key);
    if (known) return { port: known.name, fds: [] };
    const address = server.address();
    const label = typeof address === 'object' && address ? `port ${address.port}` : String(address);
    const [port, fd] = [{ key, label, path: open.path }, processes.duplicate((server._handle as ListenHandle).fd)];
    this.keep(port, fd);
    return { port, fds: [fd] };
  }

  /** Servers that ask for the same, such as any free port, are told apart by their order. */
  private keyOf([address, port, , , fd, flags]: ListenArguments): string {
    for (let number = 0; ; number++) {
      const key = JSON.stringify([address, port || 0, fd, flags || 0, number]);
      if (!this.open.has(key)) return key;
    }
  }

  private follow(key: string, server: NodeServer, handle: ListenHandle, path: string | undefined): void {
    const open = { server, path, announced: false };
    this.open.set(key, open);
    const { close } = handle;
    handle.close = (callback) => {
      this.open.delete(key);
      if (open.announced) this.onClosed(key);
      else if (path && !this.kept.has(key)) fs.rmSync(path, { force: true });
      close.call(handle, callback);
    };
  }

  private keep(name: PortName, fd: number): void {
    this.kept.set(name.key, { name, fd });
    if (!name.path) return;
    processes.removeWithParent(name.path);
    if (!this.sparesFiles) spareFiles((path) => [...this.kept.values()].some((port) => port.name.path === path));
    this.sparesFiles = true;
  }
}
