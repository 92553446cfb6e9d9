// Stands where a net.Socket has libuv's handle, and speaks for one connection of the native loop.
import { AsyncResource } from 'node:async_hooks';
import { constants } from 'node:os';
import { type Description, type NativePort, parseDescription, run } from '../bridge/run.js';
import type { SocketOptions } from '../types/options.js';
import { type NodeSocket, systemError } from './node-internals.js';
import type { Shapes } from './shapes.js';
import type { Input, Shortcut } from './shortcut.js';
import { setImmediate } from '../timers.js';

const { EAGAIN, ECONNRESET, ENOTCONN } = constants.errno;
/** The most bytes that a character of a string takes, in any encoding. */
const MAX_CHAR_BYTES = 3;

export interface Piece {
  chunk: string | Uint8Array;
  encoding: BufferEncoding;
}
export type Callback = (error?: Error | null) => void;

/** What carries a connection's bytes: a loop, or the socket of an offloaded request. */
export interface HandleLink {
  readonly native: Omit<NativePort, 'memory' | 'keepAlive' | 'stopListening' | 'present'>;
  readonly output: Buffer;
  takenBytes: number;
}

export interface HandleOwner {
  readonly link: Readonly<HandleLink>;
  readonly secure: boolean;
  /** One more, or one fewer, of its connections keeps the process alive. */
  countActive(change: number): void;
  forget(slot: number): void;
}

let staged: Buffer | undefined;
/** For the owners that pass each write on at once. */
export const stagedOutput = (): Buffer => (staged ??= Buffer.allocUnsafeSlow(64 * 1024));

export class LoopHandle {
  /** What a connection's events run in, so that one connection's async context never reaches another. */
  readonly scope = new AsyncResource('PENTALOOP_CONNECTION');
  socket!: NodeSocket;
  shortcut: Shortcut | undefined;
  shapes: Shapes | undefined;
  /** net.Socket keeps these two. */
  reading = false;
  onread: unknown;
  /** For a thread that is about to end, and so has no next turn. */
  closesAtOnce = false;
  /** What sendSmall() has returned for the pieces of the next write(), or 0. */
  sentAhead = 0;
  bytesRead = 0;
  bytesWritten = 0;
  /** Hidden, or inspecting one socket would reach all the others. */
  #owner: HandleOwner;
  /** The slot is no longer this connection's. */
  private gone = false;
  /** Whether its description has come with it, from whoever has the client's socket. */
  private readonly isGiven: boolean;
  private ended = false;
  private referenced = true;
  private active = false;
  /** The write that the socket had no room for. */
  private waiting: { pieces: Piece[]; callback: Callback } | undefined;

  constructor(
    owner: HandleOwner,
    private readonly slot: number,
    private known?: Description & { certificate?: string },
  ) {
    this.#owner = owner;
    this.isGiven = known !== undefined;
  }

  moveTo(owner: HandleOwner): this {
    this.#owner = owner;
    return this;
  }

  /** The handshake has added to the description. */
  describeAgain(): LoopHandle['known'] {
    if (!this.isGiven) this.known = undefined;
    return this.description;
  }

  get description(): LoopHandle['known'] {
    const line = this.known || this.gone ? undefined : this.#owner.link.native.describe(this.slot);
    return line === undefined ? this.known : (this.known = parseDescription(line));
  }

  get secure(): boolean {
    return this.#owner.secure;
  }

  get fd(): number {
    return (this.gone ? undefined : this.#owner.link.native.descriptor(this.slot)) ?? -1;
  }

  /** For pieces that fit the output together. Returns 0 or -errno. */
  sendSmall(pieces: Piece[]): number {
    const { output, native } = this.#owner.link;
    let staged = 0;
    for (const { chunk, encoding } of pieces) {
      if (chunk.length === 0) continue;
      if (typeof chunk !== 'string') output.set(chunk, staged);
      staged += typeof chunk === 'string' ? output.write(chunk, staged, encoding) : chunk.length;
    }
    this.bytesWritten += staged;
    return this.gone ? -ECONNRESET : staged === 0 ? 0 : native.send(this.slot, staged);
  }

  /** Sends at once, as Node does. `callback` is called when the system has taken it all. */
  write(pieces: Piece[], callback: Callback): void {
    const { link } = this.#owner;
    const { output } = link;
    let result = this.gone ? -ECONNRESET : this.sentAhead;
    let next = this.sentAhead === 0 ? 0 : pieces.length;
    this.sentAhead = 0;
    while (result === 0 && next < pieces.length) {
      let staged = 0;
      for (; next < pieces.length; next++) {
        const { chunk, encoding } = pieces[next];
        if (chunk.length === 0) continue;
        if (typeof chunk === 'string') {
          if (staged + chunk.length * MAX_CHAR_BYTES > output.length) break;
          staged += output.write(chunk, staged, encoding);
        } else {
          if (staged + chunk.length > output.length) break;
          output.set(chunk, staged);
          staged += chunk.length;
        }
      }
      this.bytesWritten += staged;
      if (next === pieces.length) {
        if (staged > 0) result = link.native.send(this.slot, staged);
        break;
      }
      // A large piece goes from where it lies.
      const { chunk, encoding } = pieces[next];
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk;
      result = link.native.send(this.slot, staged, bytes);
      this.bytesWritten += link.takenBytes;
      if (link.takenBytes === bytes.length) next++;
      else pieces[next] = { chunk: bytes.subarray(link.takenBytes), encoding };
    }
    if (result !== -EAGAIN) return callback(result === 0 ? null : systemError(result, 'write'));
    this.waiting = { pieces: pieces.slice(next), callback };
    this.updateActive();
  }

  onData(input: Input): void {
    if (!this.takesShortcut(input)) this.deliver(input);
  }

  /** False if the bytes are still to be delivered. */
  takesShortcut(input: Input): boolean {
    const head = this.shortcut?.headIn(input);
    if (!head) return false;
    this.bytesRead += input.inputBytes;
    this.shortcut?.emit(head, input);
    // Afterwards, as in Node. By then the timeout of an idle connection is off, and no clock is read for it.
    this.socket._unrefTimer();
    return true;
  }

  deliver(input: Input): void {
    const { socket } = this;
    const bytes = input.takeInput();
    this.bytesRead += bytes.length;
    socket._unrefTimer();
    // This is what push() would do, less the tick in which it then asks for more.
    if (socket.readableFlowing && socket.readableLength === 0 && socket.readableEncoding === null) {
      socket.emit('data', bytes);
    } else if (!socket.push(bytes)) {
      this.reading = false;
      this.readStop();
    }
  }

  onEnded(): void {
    this.ended = true;
    this.updateActive();
    this.socket._unrefTimer();
    this.socket.push(null);
    this.socket.read(0);
  }

  onDrained(): void {
    const { waiting } = this;
    if (!waiting) return;
    this.waiting = undefined;
    this.updateActive();
    this.socket._unrefTimer();
    this.write(waiting.pieces, waiting.callback);
  }

  /** The loop has closed the connection. */
  onClosed(errno: number, reason?: Error): void {
    const syscall = this.waiting && this.ended ? 'write' : 'read';
    this.leave();
    this.socket.destroy(reason ?? systemError(errno < 0 ? errno : -ECONNRESET, syscall));
  }

  /** Takes the connection out of the loop, and returns its descriptor. Undefined while the loop has a part in it. */
  release(needed: boolean): number | undefined {
    if (this.gone || this.waiting || this.ended || (this.secure && !this.isGiven)) return undefined;
    const fd = this.#owner.link.native.release(this.slot, needed);
    if (fd !== undefined) this.leave();
    return fd;
  }

  // The rest is what net.Socket and node:http call.

  readStart(): number {
    return this.setReading(true);
  }

  readStop(): number {
    return this.setReading(false);
  }

  /** 1 says that it is done already. */
  shutdown(): number {
    if (!this.gone) this.#owner.link.native.end(this.slot);
    return 1;
  }

  close(callback?: () => void, resets = false): void {
    if (!this.gone) this.#owner.link.native.drop(this.slot, resets);
    this.leave();
    const { waiting } = this;
    this.waiting = undefined;
    (this.closesAtOnce ? process.nextTick : setImmediate)(() => {
      waiting?.callback();
      callback?.();
    });
  }

  reset(callback: () => void): number {
    this.close(callback, true);
    return 0;
  }

  getpeername(into: object): number {
    Object.assign(into, this.description?.remote);
    return this.description ? 0 : -ENOTCONN;
  }

  getsockname(into: object): number {
    Object.assign(into, this.description?.local);
    return this.description ? 0 : -ENOTCONN;
  }

  setNoDelay(noDelay: boolean): void {
    this.configure({ noDelay });
  }

  setKeepAlive(on: boolean, delaySeconds: number): void {
    this.configure(keepAliveOptions(on, delaySeconds));
  }

  ref(): void {
    this.referenced = true;
    this.updateActive();
  }

  unref(): void {
    this.referenced = false;
    this.updateActive();
  }

  hasRef(): boolean {
    return this.referenced;
  }

  private configure(options: SocketOptions): void {
    configureQuietly(this.fd, options);
  }

  private setReading(on: boolean): number {
    if (!this.gone) this.#owner.link.native.setReading(this.slot, on);
    this.updateActive();
    return 0;
  }

  private leave(): void {
    if (!this.gone) this.#owner.forget(this.slot);
    this.gone = true;
    this.updateActive();
  }

  /** As in libuv, a socket keeps the process alive while it reads or has a write to finish. */
  private updateActive(): void {
    const active = !this.gone && (this.waiting !== undefined || (this.referenced && this.reading && !this.ended));
    if (active !== this.active) this.#owner.countActive(active ? 1 : -1);
    this.active = active;
  }
}

/** For Node, a delay of 0 leaves the system's, which is two hours. */
export function keepAliveOptions(on: boolean, delaySeconds: number): SocketOptions {
  return { keepAliveMs: on ? (delaySeconds || 7200) * 1000 : 0 };
}

/** Node also takes no notice when a socket refuses these options, as a Unix socket or a closed one does. */
export function configureQuietly(fd: number, options: SocketOptions): void {
  try {
    run.configure(fd, options);
  } catch {
    // See above.
  }
}
