// A socket on which node:http reads requests that the loop has parsed, and writes what becomes their replies.
import type { IncomingMessage } from 'node:http';
import { constants } from 'node:os';
import type { Description } from '../../bridge/run.js';
import { statusOf } from '../../errors.js';
import { report } from '../../report.js';
import { setImmediate } from '../../timers.js';
import { accept, type Target } from '../announce.js';
import { type HandleLink, type HandleOwner, LoopHandle, stagedOutput } from '../handle.js';
import type { NodeParser, NodeSocket } from '../node-internals.js';
import { type Input, inputOf } from '../shortcut.js';
import { requestTimeout } from './client-error.js';
import type { Relay } from './relay.js';
import type { Manners } from './server.js';
import { inputOfText, type LateBody } from './request.js';

const { EAGAIN, ECONNRESET } = constants.errno;
/** How long a program has to read the rest of a body, once it has replied and its client has gone. */
const LEFT_BODY_MS = 60_000;

let hasReported = false;

function reportStrayWrite(): void {
  if (!hasReported) report('the loop has this connection, so what is written to its socket outside a reply is dropped');
  hasReported = true;
}

/** The connection that a socket stands for. */
export interface SocketOwner {
  readonly description: Description;
  readonly manners: Manners;
  /** Nothing will tell of its end. */
  readonly isLone: boolean;
  /** The program has closed it. Unless it `disconnects`, the connection goes on with another. */
  onSocketClosed(socket: RequestSocket, disconnects: boolean, resets: boolean): void;
}

export class RequestSocket implements HandleOwner {
  readonly link: HandleLink;
  readonly handle: LoopHandle;
  /** Until their replies are over, oldest first. */
  private readonly relays: Relay[] = [];
  /** The request whose body is still to be given to the socket. */
  private late: { relay: Relay; body: LateBody; asked: boolean; failed?: true } | undefined = undefined;
  /** `retired` takes no more requests, and its end is not the connection's. Nor is that of one which is `gone`. */
  private state: 'open' | 'retired' | 'gone' = 'open';
  private timingOut = false;

  constructor(private readonly owner: SocketOwner) {
    this.link = {
      output: stagedOutput(),
      takenBytes: 0,
      native: {
        send: (_slot, stagedBytes, more) => this.send(stagedBytes, more),
        setReading: () => this.pump(),
        end: () => this.end(),
        drop: (_slot, resets) => this.close(resets),
        describe: () => undefined,
        descriptor: () => undefined,
        release: () => undefined,
      },
    };
    this.handle = new LoopHandle(this, 0, owner.description);
  }

  get secure(): boolean {
    return this.owner.description.tls !== undefined;
  }

  get loopContinues(): boolean {
    return this.owner.manners.loopContinues;
  }

  get socket(): NodeSocket {
    return this.handle.socket;
  }

  get idle(): boolean {
    return !this.socket._httpMessage && this.relays.length === 0;
  }

  /** Whether Node would read another request at once. */
  get ready(): boolean {
    const { socket } = this;
    return this.state === 'open' && !this.late && socket.readableFlowing === true && socket.readableLength === 0;
  }

  countActive(change: number): void {
    this.owner.manners.countActive?.(change);
  }

  forget(): void {}

  /** The server's listeners for `connection` may throw. */
  open(target: Target): void {
    this.handle.scope.runInAsyncScope(accept, undefined, target, this.handle, true);
    const { socket } = this;
    if (socket.parser) this.hearRequests(socket.parser);
    // The loop has waited for the head.
    this.handle.shortcut?.markIdle();
    // The loop keeps the time between requests, since not all of a connection's come here.
    socket.prependListener('timeout', () => {
      this.timingOut = this.idle && socket.timeout !== socket.server.timeout;
      process.nextTick(() => (this.timingOut = false));
    });
  }

  add(relay: Relay): void {
    if (this.state === 'gone') return relay.reply.end(true);
    this.relays.push(relay);
  }

  feed(relay: Relay, input: Input, body: LateBody | undefined): void {
    const { handle } = this;
    this.add(relay);
    if (this.state === 'gone') return;
    // At once, or a quick reply would tell the loop that nobody wants the body.
    if (body) this.ask((this.late = { relay, body, asked: false }));
    handle.shortcut?.restart();
    if (!handle.takesShortcut(input)) {
      relay.keepContext();
      handle.deliver(input);
    }
    relay.handedOver = true;
    if (!relay.reply.over) relay.exchange.watch(() => this.onAbort(relay));
  }

  forgetRelay(relay: Relay): void {
    const { relays } = this;
    if (relays[relays.length - 1] === relay) relays.pop();
    else if (relays.includes(relay)) relays.splice(relays.indexOf(relay), 1);
  }

  onRoom(): void {
    this.handle.scope.runInAsyncScope(this.handle.onDrained, this.handle);
  }

  /** Ends a request for the program, after those before it, and leaves the connection open. */
  abandon(relay: Relay): void {
    if (this.state !== 'open') return;
    this.state = 'retired';
    const ahead = this.relays.slice(0, Math.max(0, this.relays.indexOf(relay)));
    const wait = (): void => {
      if (ahead.every(({ reply }) => reply.over)) this.socket.destroy();
      else this.socket._httpMessage?.once('close', wait);
    };
    wait();
  }

  /** The connection has closed, after the client's FIN if it has `ended`. */
  onDisconnected(errno: number, ended: boolean): void {
    const { handle, socket, late } = this;
    if (socket.destroyed) return;
    // What has all arrived can still be read.
    const keepsBody = late !== undefined && !late.failed && late.relay.exchange.done && this.relays.length === 0;
    this.leave(true);
    handle.scope.runInAsyncScope(() => {
      if (keepsBody) return socket.setTimeout(LEFT_BODY_MS);
      if (errno === -ECONNRESET) return handle.onClosed(errno);
      if (!ended) return socket.destroy();
      handle.onEnded();
      setImmediate(() => socket.destroy());
    });
  }

  private hearRequests(parser: NodeParser): void {
    const { onIncoming } = parser;
    parser.onIncoming = (req, keepAlive) => {
      const relay = this.relays.find((each) => !each.req);
      if (!relay) return onIncoming(req, keepAlive);
      relay.req = req;
      if (relay.overHttp2) markHttp2(req);
      try {
        const { context } = relay;
        return context ? context.runInAsyncScope(onIncoming, undefined, req, keepAlive) : onIncoming(req, keepAlive);
      } catch (error) {
        if (relay.handedOver) this.owner.manners.onThrown(error);
        else relay.thrown = { error };
        return 0;
      }
    };
  }

  private send(stagedBytes: number, more: Uint8Array | undefined): number {
    const res = this.socket._httpMessage ?? undefined;
    this.link.takenBytes = more?.length ?? 0;
    const relay = this.relays.find((each) => each.req === res?.req);
    if (!relay && !res && this.state === 'open') reportStrayWrite();
    if (!relay) return 0;
    if (stagedBytes > 0) relay.write(res, this.link.output.subarray(0, stagedBytes), false);
    if (more) relay.write(res, Buffer.from(more.buffer, more.byteOffset, more.length), true);
    if (relay.reply.over) this.forgetRelay(relay);
    return relay.reply.full && !relay.reply.over ? -EAGAIN : 0;
  }

  private pump(): void {
    if (this.late && !this.late.asked && this.handle.reading) this.ask(this.late);
  }

  private ask(late: NonNullable<RequestSocket['late']>): void {
    late.asked = true;
    // Outside the promise, where what the program's listeners throw would become a rejection.
    late.body.next().then(
      ({ bytes, last }) => process.nextTick(() => this.onPiece(bytes, last)),
      (error) => process.nextTick(() => this.onBodyError(late.relay, error)),
    );
  }

  private onPiece(bytes: Buffer, last: boolean): void {
    const { handle, late } = this;
    if (!late || this.socket.destroyed) return;
    late.asked = false;
    if (last) this.late = undefined;
    if (bytes.length > 0) handle.deliver(inputOf(bytes));
    if (last && this.state === 'gone') handle.onEnded();
    this.pump();
  }

  /** Node is shown what the loop has found, so that the program hears of it in the usual way. */
  private onBodyError(relay: Relay, error: unknown): void {
    const { handle, socket } = this;
    const { code } = error as NodeJS.ErrnoException;
    if (!this.late) return;
    this.late.failed = true;
    if (code === 'ERR_CLIENT_GONE') return handle.onEnded();
    if (code === 'ERR_BAD_BODY' && !relay.overHttp2) return handle.deliver(inputOfText('x\r\n'));
    if (code === 'ERR_BODY_TIMEOUT' && !relay.overHttp2) return void socket.emit('error', requestTimeout());
    relay.reply.answer(statusOf(error));
    this.abandon(relay);
  }

  /** Over HTTP/1, the end of the connection follows, and says how it has ended. */
  private onAbort(relay: Relay): void {
    const { handle } = this;
    if (relay.reply.over && relay.exchange.done) return;
    if (!relay.exchange.gone) return handle.scope.runInAsyncScope(handle.onEnded, handle);
    if (relay.overHttp2 || this.owner.isLone) this.onDisconnected(0, false);
  }

  private leave(failed: boolean): void {
    this.state = 'gone';
    for (const relay of this.relays.splice(0)) relay.close(failed);
  }

  /** The loop does not close half of a connection. */
  private end(): void {
    this.close(false);
    setImmediate(() => this.onDisconnected(0, true));
  }

  private close(resets: boolean): void {
    const disconnects = this.state === 'open' && !this.timingOut;
    this.late?.relay.exchange.dropBody();
    this.late = undefined;
    this.leave(resets);
    this.owner.onSocketClosed(this, disconnects, resets);
  }
}

const overHttp2 = new WeakSet<object>();
const markHttp2 = (req: IncomingMessage): unknown => overHttp2.add(req);
export const cameOverHttp2 = (req: unknown): boolean => overHttp2.has(req as object);
