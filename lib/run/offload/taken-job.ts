// The side of a job that has the handler. Node's own server code reads the request from a socket that stands for the
// client's, and what it writes there goes back as it is.
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { IpcChannel } from '../../ipc-channel.js';
import { announce } from '../../node-http/announce.js';
import { type HandleLink, type HandleOwner, LoopHandle, stagedOutput } from '../../node-http/handle.js';
import type { NodeResponse } from '../../node-http/node-internals.js';
import { inputOf } from '../../node-http/shortcut.js';
import type { Listening } from '../servers.js';
import { clearInterval, setInterval } from '../../timers.js';
import type { FromHandler, JobHead, Progress, ToHandler } from './messages.js';
import { applyState, changesOf, readState, type SocketState } from './socket-state.js';

/** The rest of a larger write stays with the program until the client has read this. */
const PIECE_BYTES = 128 * 1024;
const PROBE_MS = 250;

export const jobs = new WeakMap<object, TakenJob>();

export interface JobEvents {
  /** The program's listeners have had the request, or never will. */
  onBegun(): void;
  onEnd(): void;
}

export class TakenJob implements HandleOwner {
  secure = false;
  readonly link: HandleLink;
  private readonly ipc: IpcChannel<FromHandler, ToHandler>;
  private head: JobHead | undefined;
  private handle: LoopHandle | undefined;
  private res: (ServerResponse & NodeResponse) | undefined;
  private state: SocketState = new Map();
  private probing: NodeJS.Timeout | undefined;
  private finished = false;
  /** The client's side needs to hear nothing more. */
  private over = false;

  constructor(
    socket: Socket,
    private readonly target: Pick<Listening, 'server' | 'tls'>,
    private readonly events: JobEvents,
  ) {
    this.ipc = new IpcChannel(socket, this.onMessage.bind(this), this.onIpcClosed.bind(this));
    socket.on('drain', () => this.handle?.scope.runInAsyncScope(this.handle.onDrained, this.handle));
    this.link = {
      output: stagedOutput(),
      takenBytes: 0,
      native: {
        send: (_slot, stagedBytes, more) => this.send(stagedBytes, more),
        setReading: (_slot, on) => this.setReading(on),
        end: () => this.tell({ type: 'fin' }),
        drop: (_slot, resets) => this.hangUp(resets),
        describe: () => undefined,
        descriptor: () => undefined,
        release: () => undefined,
      },
    };
  }

  // The job's socket keeps the process alive.
  countActive(): void {}
  forget(): void {}

  /** Before the program's listeners. False for a second request, which the client's side has taken for a body. */
  onRequest(res: ServerResponse & NodeResponse): boolean {
    if (this.res) return false;
    this.res = res;
    if (this.head?.last) res.maxRequestsOnConnectionReached = true;
    res.prependListener('finish', () => {
      // After the program's own listeners for both events.
      res.once('close', () => this.sendState());
      this.tell({ type: 'finish', progress: { status: res.statusCode, closes: res._last } });
      this.finished = true;
      // Node closes this socket next, and on the other side the client's.
      this.over ||= res._last;
      // A handler may go on reading after it has replied.
      if (res.req.complete) this.tell({ type: 'done' });
      else res.req.once('end', () => this.tell({ type: 'done' }));
    });
    return true;
  }

  onTimeout(): void {
    const heard = [this.res, this.res?.req].some((message) => message && message.listenerCount('timeout') > 0);
    if (this.finished) return this.close();
    // The socket's other `timeout` listeners run first: under Node they come before its `close`.
    this.ipc.socket.cork();
    process.nextTick(() => this.ipc.socket.uncork());
    this.tell({ type: 'timeout', heard });
  }

  private onMessage(message: ToHandler): void {
    if (message.type === 'head') return this.begin(message);
    const handle = this.handle as LoopHandle;
    if (handle.socket.destroyed) return;
    if (message.type === 'fin') handle.scope.runInAsyncScope(handle.onEnded, handle);
    else handle.scope.runInAsyncScope(this.feed, this, message.bytes as Buffer, message.bytesRead);
  }

  /** With these bytes, the socket has read as many as the client's. */
  private feed(bytes: Buffer, bytesRead: number): void {
    const handle = this.handle as LoopHandle;
    handle.bytesRead = bytesRead - bytes.length;
    handle.onData(inputOf(bytes));
  }

  private begin(head: JobHead): void {
    this.head = head;
    this.secure = head.description?.tls !== undefined;
    const handle = (this.handle = new LoopHandle(this, 0, head.description));
    try {
      handle.scope.runInAsyncScope(() => {
        announce(this.target, handle, true);
        const { socket } = handle;
        jobs.set(socket, this);
        handle.bytesWritten = head.bytesWritten;
        // Over what this copy's own `connection` listeners have put there.
        applyState(socket, head.state);
        this.state = readState(socket);
        if (head.timeoutMs !== (socket.timeout ?? 0)) socket.setTimeout(head.timeoutMs);
        if (!socket.destroyed) this.feed(Buffer.from(head.text, 'latin1'), head.bytesRead);
        this.sendState();
      });
    } finally {
      this.events.onBegun();
    }
  }

  private send(stagedBytes: number, more: Uint8Array | undefined): number {
    const { res } = this;
    const taken = more?.subarray(0, PIECE_BYTES);
    this.link.takenBytes = taken?.length ?? 0;
    // Node has said 100 Continue on both sides.
    if (this.over || (!res && this.head?.continued)) return 0;
    const staged = this.link.output.subarray(0, stagedBytes);
    const progress: Progress | undefined = res?._headerSent ? { status: res.statusCode, closes: res._last } : undefined;
    // The client may send its next request as soon as it has these bytes.
    this.sendState();
    const hasRoom = this.ipc.send({ type: 'data', bytes: taken ? Buffer.concat([staged, taken]) : staged, progress });
    return hasRoom ? 0 : -constants.errno.EAGAIN;
  }

  /** A socket that is not read hears of its other end's going only when it writes. */
  private setReading(on: boolean): void {
    this.probing = void clearInterval(this.probing);
    if (on || !this.ipc.socket.writable) return this.ipc.resume();
    this.ipc.pause();
    this.probing = setInterval(() => this.probe(), PROBE_MS);
  }

  private probe(): void {
    const { socket } = this.ipc;
    if (!socket.writable) this.setReading(true);
    else if (socket.writableLength === 0) this.tell({ type: 'probe' });
  }

  private sendState(): void {
    const before = this.state;
    this.state = readState((this.handle as LoopHandle).socket);
    const state = changesOf(before, this.state);
    if (state.size > 0) this.tell({ type: 'state', state });
  }

  private tell(message: FromHandler): void {
    if (!this.over) this.ipc.send(message);
  }

  private hangUp(resets: boolean): void {
    this.tell({ type: 'destroy', resets });
    this.close();
  }

  /** Only for writing. Closing it all could fail a write on the client's side, which would lose what it has not read. */
  private close(): void {
    this.over = true;
    this.ipc.socket.end();
    this.setReading(true);
  }

  private onIpcClosed(): void {
    const { handle } = this;
    this.over = true;
    clearInterval(this.probing);
    if (handle) handle.scope.runInAsyncScope(() => handle.socket.destroy());
    else this.events.onBegun();
    this.events.onEnd();
  }
}
