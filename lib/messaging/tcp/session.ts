import { report } from '../../report.js';
import { Fault, Flag, Kind } from '../../bridge/layout.js';
import type { Chunk } from '../../bridge/outbound.js';
import type { ByteQueue } from '../../byte-queue.js';
import { type ConnectionEvent, isQuiet, Sequence } from '../sequence.js';
import { faultError } from '../../runtime/faults.js';
import type { Link } from '../../runtime/link.js';
import { isForward } from '../../stages/forward.js';
import type { Scope, Stages } from '../../stages/stages.js';
import type { TcpHandlers } from '../../types/app.js';
import { isThenable } from '../../values.js';
import { TcpConnection } from './connection.js';
import { Cutter } from './cutter.js';
import type { Framer } from './framing.js';
import { Sender, type SenderEvents } from './sender.js';

interface TcpEvent extends ConnectionEvent {
  /** A message, or with a framing function, some bytes. Undefined once it has been taken. */
  data: Buffer | undefined;
  /** A Fault or -errno, for Close. */
  fault: number;
}

export interface TcpContext {
  handlers: TcpHandlers;
  link: Link;
  framer: Framer;
  stages: Stages;
  frameBytes: number;
  /** Whether the connection's next event may go to another worker. */
  moves: boolean;
  forget(session: Session): void;
}

/** Calls the app's handlers for one connection. */
export class Session extends Sequence<TcpEvent> implements SenderEvents {
  readonly sender: Sender;
  /** The earlier pieces of a long message. */
  pieces: ByteQueue | undefined;
  private readonly connection: TcpConnection;
  private readonly cutter: Cutter | undefined;

  constructor(
    private readonly context: TcpContext,
    slot: number,
    generation: number,
    peer: string,
  ) {
    super(context.link, context.stages, peer);
    const { link, framer, handlers, frameBytes } = context;
    this.sender = new Sender(link, slot, generation, framer, this);
    this.connection = new TcpConnection(this.sender, peer);
    if (typeof handlers.framing === 'function') this.cutter = new Cutter(handlers.framing, frameBytes);
  }

  onChange(drained: boolean): void {
    if (drained) void this.guard(() => this.context.handlers.drain?.(this.connection));
    this.pump();
  }

  onRefused(): void {
    if (this.context.handlers.drain) this.noteRefusal();
  }

  protected onClosed(event: TcpEvent): void {
    const { sender } = this;
    this.abort(event.fault);
    sender.outflow.close();
    sender.paused = false;
  }

  protected owesDrain(): boolean {
    return this.sender.owesDrain;
  }

  protected closeEarly(close: TcpEvent): unknown {
    return this.callClose(close);
  }

  protected mayProceed(): boolean {
    const { sender } = this;
    return sender.outflow.flushed && (!sender.paused || sender.ended || this.spent);
  }

  protected onFinished({ kind }: TcpEvent): number {
    const { context, sender } = this;
    // Messages may still be on their way here. If the Close goes elsewhere, the slot's next connection takes this place.
    const hasState = this.events.length > 0 || this.pieces || sender.ended || sender.paused;
    if (kind === Kind.Close || (context.moves && !hasState)) context.forget(this);
    return this.cutter?.size ? Flag.Partial : 0;
  }

  protected dispatch(event: TcpEvent, scope: Scope | undefined): unknown {
    const { handlers } = this.context;
    const { connection, sender, cutter } = this;
    this.spent = true;
    if (event.kind === Kind.Close) return this.callClose(event);
    if (sender.ended || this.closeCalled) return undefined;
    if (event.kind === Kind.Open) return handlers.open?.(connection);
    if (event.kind === Kind.End) {
      if (cutter?.size) sender.error ??= faultError(Fault.BadFrame);
      return handlers.end ? handlers.end(connection) : sender.end();
    }
    if (cutter && event.data) cutter.adopt(event.data);
    const message = cutter ? cutter.next() : event.data;
    event.data = undefined;
    if (!message) return undefined;
    if (cutter?.size) this.spent = false;
    const reply = handlers.message(message, connection);
    return isThenable(reply) ? reply.then((value) => this.reply(value, event, scope)) : this.reply(reply, event, scope);
  }

  // A connection's state is in this worker, so a forwarded message's reply comes back here to be sent.
  private reply(reply: unknown, event: TcpEvent, scope: Scope | undefined): unknown {
    if (isForward(reply)) {
      const result = this.context.stages.call(reply.stage, reply.payload, scope ?? this.scopeOf(event));
      return result.then((value) => this.reply(value, event, scope));
    }
    return reply === undefined ? undefined : this.sender.write(reply as Chunk, true);
  }

  private callClose({ fault }: TcpEvent): unknown {
    if (this.closeCalled) return undefined;
    this.closeCalled = true;
    const { sender } = this;
    // The loop reports a destroy() as an aborted connection.
    const error = sender.error ?? (fault === Fault.None || sender.destroyed ? undefined : faultError(fault));
    sender.ended = true;
    return this.afterClient(() => this.context.handlers.close?.(this.connection, error));
  }

  /** Replies to earlier messages still go out. */
  protected fail(error: unknown): void {
    const { busy } = this.context.handlers;
    const code = (error as { code?: unknown } | undefined)?.code;
    if (code === 'ERR_STAGE_OVERLOADED' && busy !== undefined) return void this.sender.write(busy, true);
    const isPeers = code === 'ERR_FRAME_TOO_LARGE' && this.cutter;
    if (!isQuiet(error) && !isPeers) report('a TCP handler failed:', error);
    this.sender.end(error as Error);
  }
}
