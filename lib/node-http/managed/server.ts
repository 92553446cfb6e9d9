// A node:http server whose connections a loop has. See native/http/listener_sockets.h.
import { AsyncResource } from 'node:async_hooks';
import type { Inbound } from '../../bridge/inbound.js';
import { Flag, Kind } from '../../bridge/layout.js';
import { PEER_BYTES } from '../../bridge/peer.js';
import type { Address } from '../../bridge/sender.js';
import { Exchange } from '../../http/exchange.js';
import { exchangeOf, textOf } from '../../http/incoming.js';
import type { Executor } from '../../runtime/executor.js';
import type { Link } from '../../runtime/link.js';
import { certificateOf, descriptionOf } from '../../runtime/request/head.js';
import type { HttpRequest } from '../../types/app.js';
import { admits, type Target } from '../announce.js';
import type { LoopHandle } from '../handle.js';
import { refuse } from './client-error.js';
import { Client } from './client.js';
import { descriptionIn } from './facts.js';
import { Relay } from './relay.js';
import { spell } from './request.js';
import type { RequestSocket } from './request-socket.js';

/** What differs between an app under `serve` and a program under `run`. */
export interface Manners {
  /** See descriptionIn(). */
  addressesAsLoop: boolean;
  /** Whether the loop answers `Expect: 100-continue` itself. */
  loopContinues: boolean;
  /** A listener of the server has thrown. */
  onThrown(error: unknown): void;
  /** One more, or one fewer, of its sockets would keep the process alive. */
  countActive?(change: number): void;
}

/** By the connection's slot. One that the server has not admitted has no client. */
type Table = ({ generation: number; client: Client | undefined } | undefined)[];

const ID_BYTES = 8;

const wordAt = (text: string, at: number): number =>
  text.charCodeAt(at) |
  (text.charCodeAt(at + 1) << 8) |
  (text.charCodeAt(at + 2) << 16) |
  (text.charCodeAt(at + 3) << 24);

const factsIn = (text: string): string =>
  `${text.slice(0, PEER_BYTES)}${certificateOf(text)}\n${descriptionOf(text).slice(ID_BYTES)}`;

/** The payload of Connected or Malformed. */
function takePayload(record: Inbound): [facts: string, bytes: Buffer] {
  const payload = record.copy(0);
  record.release();
  const end = payload.indexOf('\n', payload.indexOf('\n', PEER_BYTES) + 1);
  return [payload.toString('latin1', 0, end), payload.subarray(end + 1)];
}

export class ManagedServer {
  /** A worker of a pool has a link to each loop. */
  readonly tables = new Map<Link, Table>();
  private readonly origin = new AsyncResource('pentaloop');

  constructor(
    readonly target: Target,
    readonly manners: Manners,
  ) {}

  /** Any worker may get these records, since a reload can change the kind of app under a loop. */
  static receive(executor: Executor, server: ManagedServer | undefined): void {
    const { link } = executor;
    executor.on(Kind.Connected, (record) => {
      const [facts] = takePayload(record);
      server?.find(link, record.connectionSlot, record.connectionGeneration, facts)?.socketFor(false, true);
      return true;
    });
    executor.on(Kind.Malformed, (record) => {
      const { connectionSlot: slot, connectionGeneration: generation, detail: status } = record;
      const exchange = new Exchange(link, record.slot, record.generation);
      const [facts, bytes] = takePayload(record);
      const socket = server?.find(link, slot, generation, facts)?.socketFor(false, false);
      try {
        if (socket) refuse(socket, exchange, status, bytes);
        else exchange.hangUp();
      } catch (error) {
        server?.manners.onThrown(error);
      }
      return true;
    });
    if (!server) return;
    const table: Table = [];
    server.tables.set(link, table);
    executor.on(Kind.Disconnected, (record) => {
      record.release();
      const known = table[record.connectionSlot];
      if (known?.generation !== record.connectionGeneration) return false;
      table[record.connectionSlot] = undefined;
      known.client?.onDisconnected(record.detail, (record.flags & Flag.Last) !== 0);
      return true;
    });
    link.onEnd = () => {
      server.tables.delete(link);
      for (const known of table.splice(0)) known?.client?.onLinkEnd();
    };
  }

  /** The handle of the socket that this worker has for a connection that is becoming raw. */
  giveUp(link: Link, { slot, generation }: Address): LoopHandle | undefined {
    const known = this.tables.get(link)?.[slot];
    return known?.generation === generation ? known.client?.giveUp() : undefined;
  }

  letGoOfIdle(): void {
    for (const table of this.tables.values()) table.forEach((known) => known?.client?.letGoOfIdle());
  }

  /** A connection must not keep the context of the request that happens to be its first here. */
  outsideRequests<Result>(make: () => Result): Result {
    return this.origin.runInAsyncScope(make);
  }

  /** Whether the server has not admitted the request's connection, or that has closed. */
  refuses(request: HttpRequest): boolean {
    return !this.clientOf(exchangeOf(request), textOf(request));
  }

  /** Has Node's server code read the request. Undefined if its connection has closed meanwhile. */
  serve(request: HttpRequest, inOrder: boolean): { socket: RequestSocket; relay: Relay } | undefined {
    const exchange = exchangeOf(request);
    const client = this.clientOf(exchange, textOf(request));
    if (!client) return void exchange.hangUp();
    const overHttp2 = request.httpVersion === '2.0';
    const socket = client.socketFor(overHttp2, inOrder);
    const relay = new Relay(socket, exchange, overHttp2, request.method === 'HEAD');
    const { input, late } = spell(request, overHttp2);
    socket.feed(relay, input, late);
    if (client.isLone) socket.socket._httpMessage?.once('close', () => client.onDisconnected());
    return { socket, relay };
  }

  private clientOf(exchange: Exchange, text: string): Client | undefined {
    const description = descriptionOf(text);
    if (exchange.gone) return undefined;
    // The cache asks for no client, or the app before a reload was no listener. The socket is this request's alone.
    if (description === '' || wordAt(description, 4) === 0)
      return new Client(this, descriptionIn(factsIn(text), true), undefined);
    const slot = wordAt(description, 0);
    const generation = wordAt(description, 4);
    const known = this.tables.get(exchange.link)?.[slot];
    return known?.generation === generation ? known.client : this.find(exchange.link, slot, generation, factsIn(text));
  }

  private find(link: Link, slot: number, generation: number, facts: string): Client | undefined {
    const table = this.tables.get(link);
    const known = table?.[slot];
    if (known?.generation === generation) return known.client;
    // Of two connections with one slot, the older has closed.
    if (!table || (known && ((known.generation - generation) | 0) > 0)) return undefined;
    known?.client?.onDisconnected();
    const address = { slot, generation };
    const hangUp = (resets: boolean): void => link.out.signal(address, Kind.Disconnect | (resets ? Flag.Fail : 0));
    const client = new Client(this, descriptionIn(facts, this.manners.addressesAsLoop), hangUp);
    const isAdmitted = admits(this.target.server, client);
    table[slot] = { generation, client: isAdmitted ? client : undefined };
    link.out.signal(address, Kind.Watch);
    if (!isAdmitted) hangUp(false);
    return table[slot].client;
  }
}
