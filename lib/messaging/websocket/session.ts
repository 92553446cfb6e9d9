import { report } from '../../report.js';
import { Flag, Kind } from '../../bridge/layout.js';
import { peerAddress } from '../../bridge/peer.js';
import type { ByteQueue } from '../../byte-queue.js';
import { type ConnectionEvent, isQuiet, Sequence } from '../sequence.js';
import type { Stages } from '../../stages/stages.js';
import type { WebSocketHandlers } from '../../types/websocket.js';
import { Socket } from './connection.js';
import type { Deflate, Inflated } from './deflate.js';
import { type Outlet, Sender } from './sender.js';

const ABNORMAL = 1006;
const INTERNAL_ERROR = 1011;
const TRY_AGAIN_LATER = 1013;

interface SocketEvent extends ConnectionEvent {
  /** A whole message, or the reason of End. */
  data: string | Buffer | undefined;
  /** The close code of End, or the fault of Close. */
  code: number;
  flags: number;
}

export interface SocketContext extends Outlet {
  handlers: WebSocketHandlers;
  stages: Stages;
}

/** Calls the app's handlers for one WebSocket. */
export class Session extends Sequence<SocketEvent> {
  /** The earlier pieces of a long message. */
  pieces: ByteQueue | undefined;
  private readonly sender: Sender;
  private readonly socket: Socket;
  private readonly handlers: WebSocketHandlers;

  constructor(
    context: SocketContext,
    slot: number,
    generation: number,
    peer: string,
    data: unknown,
    deflate?: Deflate,
  ) {
    super(context.link, context.stages, peer);
    this.handlers = context.handlers;
    this.sender = new Sender(context, slot, generation, this, deflate);
    this.socket = new Socket(this.sender, data, peerAddress(peer));
  }

  onRoom(): void {
    void this.guard(() => this.handlers.drain?.(this.socket));
  }

  onRefused(): void {
    if (this.handlers.drain && !this.sender.closedByApp) this.noteRefusal();
  }

  protected mayProceed(): boolean {
    return true;
  }

  protected onFinished(): number {
    return 0;
  }

  protected dispatch(event: SocketEvent): unknown {
    const { handlers, socket } = this;
    this.spent = true;
    if (event.kind === Kind.Open) return handlers.open?.(socket);
    if (event.kind !== Kind.Message) return this.callClose(event);
    if (event.data === undefined || this.sender.closedByApp || this.closeCalled) return undefined;
    if ((event.flags & Flag.Deflated) === 0) return handlers.message(event.data, socket);
    const inflated = (this.sender.deflate as Deflate).inflate(event.data as Buffer, (event.flags & Flag.Text) !== 0);
    return inflated instanceof Promise ? inflated.then((whole) => this.onInflated(whole)) : this.onInflated(inflated);
  }

  protected fail(error: unknown): void {
    if (!isQuiet(error)) report('a WebSocket handler failed:', error);
    const shed = (error as { code?: unknown } | undefined)?.code === 'ERR_STAGE_OVERLOADED';
    this.sender.close(shed ? TRY_AGAIN_LATER : INTERNAL_ERROR, '');
  }

  protected onClosed(close: SocketEvent): void {
    this.abort(close.code);
    this.sender.closed = true;
  }

  protected owesDrain(): boolean {
    return this.sender.owesDrain;
  }

  protected closeEarly(close: SocketEvent): unknown {
    return this.callClose(this.events.find(({ kind }) => kind === Kind.End) ?? close);
  }

  private onInflated(message: Inflated): unknown {
    if (typeof message === 'number') return this.sender.close(message, '');
    return this.sender.closedByApp || this.closeCalled ? undefined : this.handlers.message(message, this.socket);
  }

  private callClose({ kind, code, data }: SocketEvent): unknown {
    if (this.closeCalled) return undefined;
    this.closeCalled = this.sender.closed = true;
    const stated = kind === Kind.End;
    const reason = stated ? (data as string) : '';
    return this.afterClient(() => this.handlers.close?.(this.socket, stated ? code : ABNORMAL, reason));
  }
}
