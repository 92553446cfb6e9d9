// The first copy's servers, when there are other copies. Each port belongs to a native thread, the front, and this copy
// gets its requests from there as the others do.
import { mkdtempSync, rmSync } from 'node:fs';
import { maxHeaderSize } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { clearInterval, setImmediate, setInterval } from 'node:timers';
import { host } from '../bridge/host.js';
import { type NativeFront, run, type Steering, type SteeringPlan } from '../bridge/run.js';
import { invalidOption } from '../rules.js';
import { Copies } from './copies.js';
import type { Bind } from './listen.js';
import type { ListenArguments, NodeServer } from './node-internals.js';
import type { Program } from './options.js';
import { Places } from './places.js';
import { type Acceptor, type Listening, listenNatively, openPort, speaksHttp } from './servers.js';
import type { Watch } from './watch.js';

const LINK_BACKLOG = 4096;
/** Of macOS, which has the least, less the name of a socket. */
const MOST_FOLDER_BYTES = 103 - 16;
/** Node's limit leaves out the separators, and it is Node that has to refuse. */
const HEAD_SLACK = 2;
const SYNC_MS = 1000;
const DRAIN_MS = 10;
const LEFT = '. So the first copy takes all of its requests';

function makeFolder(): string {
  try {
    const prefix = join(tmpdir(), 'pentaloop-');
    if (Buffer.byteLength(`${prefix}XXXXXX`) > MOST_FOLDER_BYTES) throw new Error(`${tmpdir()} is too long a path`);
    return mkdtempSync(prefix);
  } catch (error) {
    throw invalidOption(`Several copies need a folder for their sockets. Set TMPDIR: ${(error as Error).message}`);
  }
}

/** A copy sees no request before its head is whole, so until then the front keeps both of Node's limits. */
function headMsOf({ headersTimeout, requestTimeout }: NodeServer): number {
  const limits = [headersTimeout, requestTimeout].map(Number).filter((ms) => ms > 0);
  return limits.length === 0 ? 0 : Math.min(...limits);
}

export class Fronts {
  readonly copies: Copies;
  private readonly places = new Places(makeFolder());
  private readonly steering: Steering;
  private readonly open = new Map<NativeFront, NodeServer>();
  private readonly known = new WeakSet<NodeServer>();
  private listeningCount = 0;

  constructor(
    program: Program,
    private readonly plan: SteeringPlan,
    private readonly watch: Watch,
    onChange: () => void,
  ) {
    this.steering = run.createSteering(plan);
    const spec = { ...watch.spec, program, folder: this.places.folder };
    this.copies = new Copies(spec, plan.spread + plan.extra, () => this.listeningCount > 0, onChange);
    process.on('exit', () => {
      for (const front of this.open.keys()) front.close();
      this.copies.end();
      rmSync(this.places.folder, { recursive: true, force: true });
    });
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const key = this.places.keyOf(args);
    if (!speaksHttp(server)) bind(args);
    else if (key === undefined) listenNatively(server, args, bind, (each) => openPort(each, this.watch, false));
    else listenNatively(server, args, bind, (each) => this.openFront(each, key), LEFT);
    const address = server.address();
    if (key !== undefined && address !== null && typeof address === 'object') this.places.publish(key, address);
  }

  private openFront(listening: Listening, key: string): Acceptor {
    const { server, fd, tls, credentials } = listening;
    const copies = Array.from({ length: this.plan.spread + this.plan.extra }, (_, id) => this.places.socketOf(key, id));
    rmSync(copies[0], { force: true });
    const links = host.listen({ path: copies[0] }, {}, LINK_BACKLOG, false);
    const port = openPort({ ...listening, fd: links }, this.watch, true);
    host.close(links);
    const front = this.steering.openFront({
      listener: fd,
      tls: credentials,
      handshakeMs: tls?.handshakeMs ?? 0,
      headMs: headMsOf(server),
      headBytes: (server.maxHeaderSize || maxHeaderSize) * HEAD_SLACK,
      copies,
    });
    this.open.set(front, server);
    this.extend(server);
    this.listeningCount++;
    const sync = (): void => front.setTimeouts(headMsOf(server), Number(server.keepAliveTimeout));
    const syncing = setInterval(sync, SYNC_MS).unref();
    // By then the program has done what it does once, such as migrations, and has set its timeouts.
    setImmediate(() => {
      sync();
      this.copies.start();
    });
    return {
      hold: (on) => port.hold(on),
      present: (next) => front.present(next),
      stopListening: () => {
        clearInterval(syncing);
        this.listeningCount--;
        front.stopListening();
        this.drain(server, front, () => port.stopListening());
      },
    };
  }

  /** A server has not closed while another copy still answers one of its clients. */
  private drain(server: NodeServer, front: NativeFront, done: () => void): void {
    server._connections++;
    const looking = setInterval(() => {
      if (front.hasConnections()) return;
      clearInterval(looking);
      front.close();
      this.open.delete(front);
      done();
      server._connections--;
      server._emitCloseIfDrained();
    }, DRAIN_MS);
  }

  /** node:http knows only of the connections that this copy serves. */
  private extend(server: NodeServer): void {
    if (this.known.has(server)) return;
    this.known.add(server);
    for (const name of ['closeIdleConnections', 'closeAllConnections'] as const) {
      const original = server[name];
      server[name] = () => {
        original.call(server);
        for (const [front, owner] of this.open)
          if (owner === server) front.closeClients(name !== 'closeAllConnections');
      };
    }
  }
}
