// A copy beyond the first. Its program's listen() opens nothing: the server gets its work from the first copy's.
import { Socket } from 'node:net';
import { host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import type { Endpoint } from '../bridge/run.js';
import { IpcChannel } from '../ipc-channel.js';
import { IPC_FD } from '../supervisor/process/child.js';
import { type FromCopy, keyOf, mapDescriptors, mapSource, type ServerTerms, type ToCopy } from './copy-messages.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, ListenHandle, NodeServer } from '../node-http/node-internals.js';
import { shareWithFirst } from './libraries/link.js';
import { offload } from './offload/offloader.js';
import { isIdle, Taker } from './offload/taker.js';
import { expectClients, LONGEST_START_MS } from './once/cause.js';
import { Connections } from './once/connections.js';
import { learn } from './once/facts.js';
import { provideSend } from './once/handlers.js';
import { idleMs } from './once/held-timers.js';
import { firstListen } from './once/ports.js';
import type * as Managed from './managed/port.js';
import type { Copy } from './program.js';
import { type Acceptor, examine, type Listening, openPort, speaksHttp } from './servers.js';
import { clearInterval, setInterval } from '../timers.js';
import type { Watch } from './watch.js';

const CHECK_MS = 10;
/** A copy that has been idle for this much longer than the first took to open a server is not going to open it. */
const LATE_MS = 2000;

/** What this copy has of one of the first copy's servers. It serves once it has both the terms and the server. */
interface Member {
  terms?: ServerTerms;
  /** That of the last terms. A program that listens again may do so here first. */
  address?: Endpoint;
  target?: Omit<Listening, 'fd'>;
  /** That of the last `target` that has served, which the program may have closed since. */
  server?: NodeServer;
  port?: Pick<Acceptor, 'present' | 'stopListening'>;
  takers?: Taker[];
  /** Whether it keeps `server` from its `close` event. */
  holds?: boolean;
}

export const withDescriptors = (message: ToCopy): ToCopy => mapDescriptors(message, () => processes.takeDescriptor());

/** For a port on which the first copy has yet to listen. */
function askedFor([address, port]: ListenArguments): Endpoint | undefined {
  if (!port || port < 0) return undefined;
  return { address: address ?? '::', family: address?.includes('.') ? 'IPv4' : 'IPv6', port };
}

/** The first copy speaks to the loop for it. */
function openChannel(...args: Parameters<typeof Managed.openManagedPort>): Member['port'] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only in managed mode
  (require('./managed/port.js') as typeof Managed).openManagedPort(...args);
  return { present() {}, stopListening() {} };
}

function when(condition: () => boolean, then: () => void, everyMs = CHECK_MS): void {
  const timer = setInterval(() => {
    if (!condition()) return;
    clearInterval(timer);
    then();
  }, everyMs);
}

export class OtherCopy implements Copy {
  /** Hears that the program is not going to open one of the first copy's servers here. */
  onLack = (): void => {};
  private readonly members = new Map<string, Member>();
  private readonly ipc = new IpcChannel<FromCopy, ToCopy>(new Socket({ fd: IPC_FD }), (message) =>
    this.onMessage(withDescriptors(message)),
  );

  private readonly onLibraryMessage: (body: unknown) => void;
  private readonly connections: Connections;
  /** Once the first copy has seen both, it is shutting down. */
  private readonly endSigns = new Set<'signalled' | 'closing'>();

  constructor(
    private readonly watch: Watch,
    private readonly onServing: () => void,
    hasParent: boolean,
  ) {
    const { program, workerId } = watch.spec;
    this.connections = new Connections(program.graceMs);
    if (hasParent) provideSend((json) => this.ipc.send({ type: 'toParent', json }));
    this.onLibraryMessage = shareWithFirst(program, workerId, (body) => this.ipc.send({ type: 'library', body }));
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    this.adopt(server, args, bind);
    expectClients(server);
  }

  private adopt(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const ownKey = keyOf(server, args);
    const first = firstListen(server, ownKey);
    const key = first?.key ?? ownKey;
    const { errno } = first ?? {};
    if (errno && !server._handle) {
      server._handle = { listen: () => errno, close() {} } as unknown as ListenHandle;
      return bind(args);
    }
    const address =
      key === undefined ? undefined : (this.members.get(key)?.address ?? first?.address ?? askedFor(args));
    // A free port that the first copy has not asked for is this copy's own business, as is a handle that it was given.
    if (key === undefined || server._handle || (!address && !args[1] && args[4] === undefined)) return bind(args);
    const member = this.memberOf(key);
    const verdict = speaksHttp(server) ? examine(server) : 'it is no HTTP server';
    const handle: Omit<ListenHandle, 'fd'> & { fchmod(): number } = {
      listen: () => 0,
      fchmod: () => 0,
      getsockname: address && ((into) => (Object.assign(into, member.address ?? address), 0)),
      close: (callback) => {
        member.target = undefined;
        // It goes on taking jobs until the first copy's server has closed, since nothing else would answer them.
        if (member.takers && !member.holds) server._connections++;
        member.holds = member.takers !== undefined;
        if (member.port) this.ipc.send({ type: 'left', key });
        member.port = void member.port?.stopListening();
        if (callback) process.nextTick(callback);
      },
      ref() {},
      unref() {},
    };
    server._handle = handle as unknown as ListenHandle;
    bind(args);
    if (typeof verdict === 'string') return;
    member.target = { server, ...verdict };
    if (verdict.tls) verdict.tls.onChange = (next) => typeof next !== 'string' && member.port?.present(next);
    this.connections.follow(server);
    this.watch.start();
    this.join(key, member);
  }

  onMessage(message: ToCopy): void {
    if (message.type === 'library') return this.onLibraryMessage(message.body);
    if (message.type === 'facts') return learn(message.facts);
    if (message.type === 'signalled') return this.onEndSign('signalled');
    if (message.type === 'server') return this.onTerms(message.terms);
    if (message.type === 'closing') return this.onClosing(message.key);
    if (message.type === 'closed') return this.leave(this.memberOf(message.key));
    if (message.type === 'closeConnections') {
      const { server } = this.memberOf(message.key);
      return message.idleOnly ? server?.closeIdleConnections() : server?.closeAllConnections();
    }
    if (message.type === 'end' || isIdle()) process.exit(0);
  }

  private onEndSign(sign: 'signalled' | 'closing'): void {
    if (this.endSigns.has(sign) || this.endSigns.add(sign).size < 2) return;
    // The sockets of jobs are the first copy's to keep or to close.
    this.connections.endLasting(this.watch.spec.workerId < this.watch.spec.program.firstExtra);
  }

  private memberOf(key: string): Member {
    if (!this.members.has(key)) this.members.set(key, {});
    return this.members.get(key) as Member;
  }

  private onTerms(terms: ServerTerms): void {
    const member = this.memberOf(terms.key);
    this.leave(member);
    member.terms = terms;
    member.address = terms.address;
    this.join(terms.key, member);
    if (terms.queues.length === 0 || this.watch.spec.workerId < this.watch.spec.program.firstExtra) return;
    const isSettled = (): boolean => member.terms !== terms || member.takers !== undefined;
    when(
      () => isSettled() || idleMs() > Math.min(terms.startMs, LONGEST_START_MS / 2) + LATE_MS,
      () => isSettled() || (this.ipc.send({ type: 'lacks', key: terms.key }), this.onLack()),
      LATE_MS / 10,
    );
  }

  private join(key: string, member: Member): void {
    const { terms, target } = member;
    if (!terms || !target || member.port || member.takers) return;
    const { spec } = this.watch;
    const { source, queues } = terms;
    if (spec.workerId >= spec.program.firstExtra) {
      target.server.maxHeaderSize ||= spec.program.options.limits?.headerBytes;
      const forTrials = spec.workerId === spec.program.trialCopy;
      member.takers = forTrials
        ? queues.slice(1).map((fd) => new Taker(fd, target, false))
        : queues.map((fd, index) => new Taker(fd, target, index > 0));
    } else if (source) {
      if (queues.length > 0) offload(target.server, queues, this.watch, () => this.ipc.send({ type: 'longWait' }));
      member.port = 'inbox' in source ? openPort(target, source, this.watch) : openChannel(target, source, this.watch);
    } else return;
    member.server = target.server;
    this.onServing();
    this.ipc.send({ type: 'joined', key });
  }

  private onClosing(key: string): void {
    this.onEndSign('closing');
    const member = this.memberOf(key);
    const source = member.terms?.source;
    if (!source) return;
    const { server } = member;
    member.port = void member.port?.stopListening();
    when(
      () => !server?._connections,
      () => this.ipc.send({ type: 'drained', key }),
    );
  }

  private leave(member: Member): void {
    const { terms, takers } = member;
    if (!terms) return;
    member.terms = member.takers = undefined;
    member.port = void member.port?.stopListening();
    if (terms.source) mapSource(terms.source, (fd) => (host.close(fd), fd));
    // A copy that offloads may still have jobs to offer on its queues.
    if (!takers) return;
    for (const taker of takers) taker.close();
    for (const fd of terms.queues) host.close(fd);
    if (!member.holds) return;
    member.holds = false;
    const server = member.server as NodeServer;
    server._connections--;
    server._emitCloseIfDrained();
  }
}
