import type { LoopManifest } from '../../bridge/engine.js';
import type { Inbound } from '../../bridge/inbound.js';
import { Flag, Kind } from '../../bridge/layout.js';
import { NO_PEER, PEER_BYTES } from '../../bridge/peer.js';
import { ByteQueue } from '../../byte-queue.js';
import type { Executor } from '../../runtime/executor.js';
import type { Stages } from '../../stages/stages.js';
import type { TcpHandlers } from '../../types/app.js';
import { Framer } from './framing.js';
import { Session, type TcpContext } from './session.js';

/** Brings each TCP record to its connection. */
export class TcpService {
  private readonly context: TcpContext;
  /** By the connection's slot. */
  private readonly sessions = new Map<number, Session>();

  constructor(
    handlers: TcpHandlers,
    framing: NonNullable<LoopManifest['tcp']>,
    stages: Stages,
    frameBytes: number,
    executor: Executor,
  ) {
    const { link } = executor;
    const moves = framing.stateless && link.out.crossesThreads;
    const forget = (session: Session): void => {
      if (this.sessions.get(session.sender.slot) === session) this.sessions.delete(session.sender.slot);
    };
    this.context = { handlers, link, framer: new Framer(framing), stages, frameBytes, moves, forget };
    for (const kind of [Kind.Open, Kind.Message, Kind.End, Kind.Close])
      executor.on(kind, (record) => this.take(record));
  }

  private take(record: Inbound): boolean {
    const { kind, slot, generation, flags, detail: fault } = record;
    const session = this.sessionOf(record);
    let data = kind === Kind.Message ? record.copy(PEER_BYTES) : undefined;
    record.release();
    const isLast = (flags & Flag.Last) !== 0;
    if (data && (session.pieces || !isLast)) {
      (session.pieces ??= new ByteQueue()).adopt(data);
      data = isLast ? session.pieces.take() : undefined;
    }
    if (isLast || kind !== Kind.Message) session.pieces = undefined;
    return session.push({ kind, slot, generation, data, fault });
  }

  private sessionOf(record: Inbound): Session {
    const { connectionSlot: slot, connectionGeneration: generation } = record;
    let session = this.sessions.get(slot);
    if (session?.sender.generation === generation) return session;
    const peerBytes = record.kind === Kind.Open ? record.sizeBytes : PEER_BYTES;
    session = new Session(this.context, slot, generation, record.sizeBytes > 0 ? record.latin1(peerBytes) : NO_PEER);
    this.sessions.set(slot, session);
    return session;
  }
}
