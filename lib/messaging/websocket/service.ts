import type { Inbound } from '../../bridge/inbound.js';
import { Flag, Kind } from '../../bridge/layout.js';
import { PEER_BYTES } from '../../bridge/peer.js';
import { ByteQueue } from '../../byte-queue.js';
import { Hub } from '../topics/hub.js';
import { Request } from '../../runtime/request/request.js';
import type { Executor } from '../../runtime/executor.js';
import type { Stages } from '../../stages/stages.js';
import type { WebSocketHandlers } from '../../types/websocket.js';
import type { Deflate, Negotiate } from './deflate.js';
import { type Accept, shakeHands } from './handshake.js';
import { Session, type SocketContext } from './session.js';

interface Accepted {
  peer: string;
  data: unknown;
  deflate: Deflate | undefined;
}

/** Accepts upgrades, and brings each WebSocket record to its connection. */
export class WebSocketService {
  private readonly context: SocketContext;
  /** By ticket, until their Open comes, which it always does. */
  private readonly accepted = new Map<number, Accepted>();
  /** By the connection's slot, which stays taken until its last job has ended. */
  private readonly sessions = new Map<number, Session>();

  constructor(
    handlers: WebSocketHandlers,
    stages: Stages,
    executor: Executor,
    private readonly negotiate?: Negotiate,
  ) {
    this.context = { handlers, stages, link: executor.link, hub: Hub.current as Hub, watched: false };
    executor.on(Kind.Open, (record) => this.open(record));
    for (const kind of [Kind.Message, Kind.End, Kind.Close]) executor.on(kind, (record) => this.take(record));
  }

  /** The handler of a request that asks for a WebSocket. */
  readonly upgrade = (request: Request): unknown => shakeHands(request, this.context.handlers, this.accept);

  private readonly accept: Accept = (exchange, head, request, data) => {
    const ticket = this.context.link.newToken();
    // A copy, as a slice would keep the whole head for the life of the connection.
    const peer = Buffer.from(Request.pack(request), 'latin1').toString('latin1', 0, PEER_BYTES);
    const deflate = this.negotiate?.(request.header('sec-websocket-extensions') ?? '');
    if (deflate) Object.assign(head, { text: head.text + deflate.header, flags: head.flags | Flag.Deflated });
    this.accepted.set(ticket, { peer, data, deflate });
    exchange.switchProtocols(head, ticket);
  };

  private readonly flush = (): void => this.context.link.out.flush();

  private open(record: Inbound): boolean {
    const { connectionSlot: slot, connectionGeneration: generation, detail: ticket } = record;
    const { peer, data, deflate } = this.accepted.get(ticket) as Accepted;
    this.accepted.delete(ticket);
    this.sessions.set(slot, new Session(this.context, slot, generation, peer, data, deflate));
    this.context.hub.burstListeners.add(this.flush);
    return this.take(record);
  }

  private take(record: Inbound): boolean {
    const { kind, slot, generation, flags, detail: code } = record;
    const session = this.sessions.get(record.connectionSlot) as Session;
    const data = kind === Kind.Message ? this.read(record, session) : kind === Kind.End ? record.utf8(0) : undefined;
    if (kind === Kind.Close) {
      this.sessions.delete(record.connectionSlot);
      if (this.sessions.size === 0) this.context.hub.burstListeners.delete(this.flush);
    }
    record.release();
    return session.push({ kind, slot, generation, data, code, flags });
  }

  /** Undefined until the message is whole. */
  private read(record: Inbound, session: Session): string | Buffer | undefined {
    // A compressed message stays so until its turn.
    const flags = (record.flags & Flag.Deflated) === 0 ? record.flags : record.flags & ~Flag.Text;
    if ((flags & Flag.Last) !== 0 && !session.pieces) {
      if ((flags & Flag.Text) === 0) return record.copy(0);
      return (flags & Flag.Ascii) !== 0 ? record.latin1(record.sizeBytes) : record.utf8(0);
    }
    const pieces = (session.pieces ??= new ByteQueue());
    pieces.adopt(record.copy(0));
    if ((flags & Flag.Last) === 0) return undefined;
    session.pieces = undefined;
    return (flags & Flag.Text) === 0 ? pieces.take() : pieces.take().toString();
  }
}
