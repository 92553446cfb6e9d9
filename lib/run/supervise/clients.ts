// The connections of a supervised copy: how they leave it at a reload, and how they hear of a failure.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { nowMs } from '../../bridge/clock.js';
import type { NodeResponse, NodeServer, NodeSocket } from '../../node-http/node-internals.js';
import { interceptEvents, REQUEST_EVENTS } from '../../node-http/requests.js';
import { handleOf } from '../../node-http/socket.js';
import { setInterval, setTimeout } from '../../timers.js';
import { awaitsCopy } from '../offload/sent-job.js';
import { intakeOf } from '../servers.js';
import { failureReply } from './messages.js';

const SWEEP_MS = 3;
/** While nobody serves, a connection that cannot move is closed once it has been silent for this long. */
const SILENT_MS = 500;
/** A program that waits for its WebSockets at SIGTERM would wait for ever. It has this long to close them itself. */
const UPGRADED_MS = 1000;

type Reply = ServerResponse & NodeResponse;

const replyOn = (socket: NodeSocket): Reply | undefined => (socket._httpMessage as Reply | null) ?? undefined;
/** Only a plain connection of the native loop is in the ledger. */
const canMove = (socket: NodeSocket): boolean => handleOf(socket)?.secure === false;
/** node:http has given it to a listener for `upgrade` or `connect`. */
const isUpgraded = (socket: NodeSocket): boolean => socket.parser === null;

function isEventStream({ req, _header, _headerSent, writableEnded }: Reply): boolean {
  const head = `${_header} ${req.headers.accept}`;
  return req.method === 'GET' && _headerSent && !writableEnded && head.includes('text/event-stream');
}

/** The client is told with the reply, so the close crosses no request of its. */
function closeAfter(res: Reply): void {
  if (res.req.httpVersionMajor !== 1 || res.headersSent || canMove(res.req.socket as NodeSocket)) return;
  res.shouldKeepAlive = false;
  // This is what an offloaded request's copy is told.
  res.maxRequestsOnConnectionReached = true;
}

/** Past `res`, on which the program may go on writing. */
function endWith(socket: NodeSocket, last: string): void {
  if (!socket.writable) return;
  socket.write(last);
  socket.destroySoon();
}

export class Clients {
  private readonly servers = new Set<NodeServer>();
  private readonly sockets = new Set<NodeSocket>();
  /** Of HTTP/2. */
  private readonly sessions = new Set<{ close(): void }>();
  private readonly awaitedSince = new WeakMap<IncomingMessage, number>();
  private readonly silence = new WeakMap<NodeSocket, { bytes: number; since: number }>();

  follow(server: NodeServer): void {
    if (this.servers.has(server)) return;
    this.servers.add(server);
    const addTo = <Item>(set: Set<Item>): ((item: Item) => void) => {
      function onClose(this: Item): void {
        set.delete(this);
      }
      return (item) => {
        set.add(item);
        (item as NodeJS.EventEmitter).on('close', onClose);
      };
    };
    server.on('setSecureContext' in server ? 'secureConnection' : 'connection', addTo(this.sockets));
    if ('updateSettings' in server) (server as NodeServer).on('session', addTo(this.sessions));
  }

  /** For a process that exits. The supervisor answers on the connections that it holds. */
  failStarted(): void {
    for (const socket of this.sockets) {
      if (!canMove(socket) && replyOn(socket)?._headerSent === false) endWith(socket, failureReply(500));
    }
  }

  /** Answers the requests whose handlers have had that long to begin a reply. True if there were any. */
  failOverdue(handlerMs: number): boolean {
    const now = nowMs();
    let found = false;
    for (const socket of this.sockets) {
      const res = replyOn(socket);
      if (!res || res.headersSent || !res.req.complete || !socket.writable || awaitsCopy(res.req)) continue;
      const since = this.awaitedSince.get(res.req) ?? now;
      this.awaitedSince.set(res.req, since);
      if (now - since < handlerMs) continue;
      endWith(socket, failureReply(504));
      found = true;
    }
    return found;
  }

  /** Takes no more connections, and hands on each as it becomes idle. Resolves once no request is left. */
  async leave(hurried: boolean): Promise<void> {
    for (const server of this.servers) {
      const { accept, stop, port } = intakeOf(server);
      if (accept) accept(false);
      else stop?.();
      port?.link.native.stopReading();
      interceptEvents(server, (event, _req, res) => {
        if (REQUEST_EVENTS.includes(event)) closeAfter(res as Reply);
        return false;
      });
    }
    for (const res of [...this.sockets].map(replyOn)) if (res) closeAfter(res);
    // It goes on afterwards, for a connection that was still on its way from the acceptor.
    let sweeping!: NodeJS.Timeout;
    await new Promise<void>((resolve) => (sweeping = setInterval(() => this.sweep(hurried) && resolve(), SWEEP_MS)));
    sweeping.unref();
    const last = setTimeout(() => this.closeUpgraded(), UPGRADED_MS);
    // A server that had to stop no longer keeps the program alive for its SIGTERM.
    if ([...this.servers].every((server) => intakeOf(server).accept)) last.unref();
  }

  /** True if no connection is left that has, or may yet bring, a request. */
  private sweep(hurried: boolean): boolean {
    let left = 0;
    for (const server of this.servers) {
      intakeOf(server).letGoOfIdle?.();
      left += server._connections;
    }
    for (const session of this.sessions) session.close();
    for (const socket of this.sockets) {
      const res = replyOn(socket);
      if (socket.destroyed) continue;
      if (isUpgraded(socket)) left--;
      // It would never finish, and its client connects again.
      else if (res && isEventStream(res)) endWith(socket, res.req.httpVersion === '1.1' ? '0\r\n\r\n' : '');
      else if (hurried && !res && socket.parser && !canMove(socket) && this.isSilent(socket)) socket.destroySoon();
    }
    return left <= 0;
  }

  private isSilent(socket: NodeSocket): boolean {
    const [known, bytes] = [this.silence.get(socket), socket.bytesRead + socket.bytesWritten];
    if (known?.bytes === bytes) return nowMs() - known.since >= SILENT_MS;
    this.silence.set(socket, { bytes, since: nowMs() });
    return false;
  }

  private closeUpgraded(): void {
    for (const socket of this.sockets) if (isUpgraded(socket)) socket.destroy();
  }
}
