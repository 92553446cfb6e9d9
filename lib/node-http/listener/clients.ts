// A worker's sockets, each for as long as its connection. See native/http/listener_sockets.h.
import { Server } from 'node:http';
import type * as Https from 'node:https';
import { getSystemErrorName } from 'node:util';
import type { Inbound } from '../../bridge/inbound.js';
import { Flag, Kind } from '../../bridge/layout.js';
import { PEER_BYTES } from '../../bridge/peer.js';
import { Exchange } from '../../http/exchange.js';
import { report } from '../../report.js';
import { certificateOf, descriptionOf } from '../../runtime/request/head.js';
import type { Executor } from '../../runtime/executor.js';
import type { Link } from '../../runtime/link.js';
import { answer, emitClientError, headError, raise } from './client-error.js';
import { Client } from './client.js';

/** By the connection's slot. */
type Table = ({ generation: number; client: Client } | undefined)[];

const clientsIn = (table: Table): Client[] => table.flatMap((known) => known?.client ?? []);

const ID_BYTES = 8;

const wordAt = (text: string, at: number): number =>
  text.charCodeAt(at) |
  (text.charCodeAt(at + 1) << 8) |
  (text.charCodeAt(at + 2) << 16) |
  (text.charCodeAt(at + 3) << 24);

/** A copy, since a slice would keep all that came out of the ring with it. */
function factsIn(text: string, description: string): string {
  const facts = `${text.slice(0, PEER_BYTES)}${certificateOf(text)}\n${description.slice(ID_BYTES)}`;
  return Buffer.from(facts, 'latin1').toString('latin1');
}

/** The payload of Connected or Malformed. */
function takePayload(record: Inbound): [facts: string, bytes: Buffer] {
  const payload = record.copy(0);
  record.release();
  const end = payload.indexOf('\n', payload.indexOf('\n', PEER_BYTES) + 1);
  return [payload.toString('latin1', 0, end), payload.subarray(end + 1)];
}

function resetError(errno: number): Error | undefined {
  if (errno >= 0 || getSystemErrorName(errno) !== 'ECONNRESET') return undefined;
  return Object.assign(new Error('read ECONNRESET'), { errno, code: 'ECONNRESET', syscall: 'read' });
}

const speaksTls = (server: Server): boolean => 'setSecureContext' in server;

/** A server of the same kind, with only Node's own listeners. */
export function blankLike(server: Server): Server {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it is slow to load, unless the app has it anyway
  return speaksTls(server) ? new (require('node:https') as typeof Https).Server() : new Server();
}

export class Clients {
  /** A worker of a pool has a link to each loop. */
  private readonly tables = new Map<Link, Table>();
  /** They would set a parser on the socket. */
  private readonly nodesOwn: Set<unknown>;

  constructor(readonly server: Server) {
    const blank = blankLike(server);
    this.nodesOwn = new Set([...blank.listeners('connection'), ...blank.listeners('secureConnection')]);
    this.showTo(server);
  }

  /** Any worker may get these records, since a reload can change the kind of app under a loop. */
  static receive(executor: Executor, clients: Clients | undefined): void {
    const { link } = executor;
    executor.on(Kind.Connected, (record) => {
      const [facts] = takePayload(record);
      clients?.find(link, record.connectionSlot, record.connectionGeneration, facts);
      return true;
    });
    executor.on(Kind.Malformed, (record) => {
      const { connectionSlot: slot, connectionGeneration: generation, detail: status } = record;
      const exchange = new Exchange(link, record.slot, record.generation);
      const [facts, bytes] = takePayload(record);
      const error = clients && headError(status, bytes);
      const client = error && clients.find(link, slot, generation, facts);
      if (!client) answer(exchange, status);
      else if (client.socket.writable) raise(client, error, status, exchange);
      else exchange.hangUp();
      return true;
    });
    if (!clients) return;
    const table: Table = [];
    clients.tables.set(link, table);
    executor.on(Kind.Disconnected, (record) => {
      record.release();
      const known = table[record.connectionSlot];
      if (known?.generation !== record.connectionGeneration) return false;
      table[record.connectionSlot] = undefined;
      const error = known.client.socket.destroyed ? undefined : resetError(record.detail);
      known.client.onDisconnected((record.flags & Flag.Last) !== 0, error);
      if (error) emitClientError(known.client, error);
      return true;
    });
    link.onEnd = () => {
      clients.tables.delete(link);
      for (const client of clientsIn(table.splice(0))) link.contexts.run((each) => each.onDisconnected(), client);
    };
  }

  /**
   * The client of a request. Undefined if its connection has closed while `before` ran, or if the loop has not named
   * it because the app before a reload was no listener.
   */
  of(exchange: Exchange, text: string): Client | undefined {
    const description = descriptionOf(text);
    if (description === '' || exchange.gone) return undefined;
    const slot = wordAt(description, 0);
    const generation = wordAt(description, 4);
    const known = this.tables.get(exchange.link)?.[slot];
    if (known?.generation === generation) return known.client;
    return this.find(exchange.link, slot, generation, factsIn(text, description));
  }

  /** For a request that has none. It is the caller's to close. */
  makeLone(text: string): Client {
    return this.greet(new Client(factsIn(text, descriptionOf(text)), this.server));
  }

  private get open(): Client[] {
    const all = [...this.tables.values()].flatMap(clientsIn);
    return all.filter(({ socket }) => !socket.destroyed);
  }

  /** Node's own methods know only what the server has accepted itself. */
  private showTo(server: Server): void {
    const { close, closeAllConnections, closeIdleConnections, getConnections } = server;
    // An app's listener for SIGTERM runs once the links have ended, and often exits with 1 if this fails.
    server.close = (done) => close.call(server, done && ((error) => done(this.tables.size > 0 ? error : undefined)));
    server.closeAllConnections = () => {
      closeAllConnections.call(server);
      for (const client of this.open) client.destroy();
    };
    server.closeIdleConnections = () => {
      closeIdleConnections.call(server);
      for (const client of this.open) if (client.idle && !client.raw) client.destroy();
    };
    server.getConnections = (done) => getConnections.call(server, (error, own) => done(error, own + this.open.length));
  }

  private find(link: Link, slot: number, generation: number, facts: string): Client | undefined {
    const table = this.tables.get(link);
    const known = table?.[slot];
    if (known?.generation === generation) return known.client;
    // Of two connections with one slot, the older has closed.
    if (!table || (known && ((known.generation - generation) | 0) > 0)) return undefined;
    known?.client.onDisconnected();
    const address = { slot, generation };
    const client = new Client(facts, this.server, () => link.out.signal(address, Kind.Disconnect));
    table[slot] = { generation, client };
    link.out.signal(address, Kind.Watch);
    return this.greet(client);
  }

  private greet(client: Client): Client {
    const { server } = this;
    const { socket } = client;
    try {
      for (const event of socket.encrypted || speaksTls(server) ? ['connection', 'secureConnection'] : ['connection']) {
        for (const listener of server.rawListeners(event)) {
          if (!this.nodesOwn.has(listener)) listener.call(server, socket);
        }
      }
    } catch (error) {
      report("the app's connection listener failed:", error);
      client.destroy();
    }
    return client;
  }
}
