import type { Server, ServerResponse } from 'node:http';
import type { Chunk } from '../../bridge/outbound.js';
import { report } from '../../report.js';
import { closeResponse } from './node-internals.js';
import { type Callback, ClientSocket } from './socket.js';

/** How long to wait for an app that has only to end a reply, or a socket. */
export const PATIENCE_MS = 2000;

/** A request and its reply, as their client sees them. */
export interface Pending {
  readonly res: ServerResponse;
  /** The loop has all of the reply, whether or not the app has ended it. */
  readonly sent: boolean;
  readonly writableLength: number;
  /** How many listeners for `close` the socket had before the first that came during this request. */
  closeListeners: number;
  write(data: Chunk, encoding?: BufferEncoding | null, callback?: Callback | null): boolean;
  abort(): void;
  /** True if somebody has heard. */
  timeOut(socket: ClientSocket): boolean;
}

/** Takes what a `clientError` listener writes. */
export interface RawSink {
  write(bytes: Uint8Array): void;
  close(): void;
}

/** The life of one socket: that of a connection as a worker sees it, or one that serves a single request. */
export class Client {
  readonly socket: ClientSocket;
  /** Whose reply goes through this socket. */
  writer: Pending | undefined = undefined;
  raw: RawSink | undefined = undefined;
  /** Until their replies have finished, oldest first. */
  private readonly pending: Pending[] = [];
  private onIdle: Callback | undefined = undefined;
  private followers: Set<Callback> | undefined = undefined;
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(
    readonly facts: string,
    server: Server,
    /** Has the loop close the connection, after the replies that are under way. */
    private hangUp?: Callback,
  ) {
    this.socket = new ClientSocket(this, server);
  }

  get idle(): boolean {
    return this.pending.length === 0;
  }

  /** A socket with the same facts, whose end is not the connection's. */
  branch(): Client {
    return new Client(this.facts, this.socket.server);
  }

  add(pending: Pending): void {
    this.pending.push(pending);
    this.touch();
  }

  remove(pending: Pending): void {
    const { pending: all } = this;
    if (this.writer === pending) this.writer = undefined;
    if (all[all.length - 1] === pending) all.pop();
    else if (all.includes(pending)) all.splice(all.indexOf(pending), 1);
    this.showBusy();
    if (all.length > 0) return;
    // As under node:http, where the timeout for keep-alive takes its place.
    if (this.timer) this.setTimeout(0);
    if (this.onIdle) process.nextTick(this.onIdle);
    this.onIdle = undefined;
  }

  /** Trackers take a socket without a message for idle. */
  showBusy(): void {
    this.socket._httpMessage = this.idle ? null : this.pending[0].res;
  }

  /** The app is about to add one. */
  onCloseListener(): void {
    const count = this.socket.listenerCount('close');
    for (const pending of this.pending) pending.closeListeners = Math.min(pending.closeListeners, count);
  }

  whenIdle(callback: Callback): void {
    const { onIdle: earlier } = this;
    if (this.idle) callback();
    else this.onIdle = () => void [earlier?.(), callback()];
  }

  /** Unlike a listener for `close`, it does not pass for the app's. Returns what undoes this. */
  follow(onDestroy: Callback): Callback {
    (this.followers ??= new Set()).add(onDestroy);
    return () => this.followers?.delete(onDestroy);
  }

  touch(): void {
    this.timer?.refresh();
  }

  setTimeout(ms: number): void {
    clearTimeout(this.timer);
    this.socket.timeout = ms;
    this.timer = ms > 0 && !this.socket.destroyed ? setTimeout(() => this.timeOut(), ms).unref() : undefined;
  }

  writeRaw(bytes: Uint8Array): void {
    if (this.raw) return this.raw.write(bytes);
    if (bytes.length === 0 || !this.socket.writable) return;
    report('under serve, what the app writes to a socket outside a reply is dropped. Under `pentaloop run` it is sent');
  }

  disconnect(): void {
    const { hangUp } = this;
    this.hangUp = undefined;
    hangUp?.();
  }

  /** A reply that the app has ended is still sent. */
  end(): void {
    if (this.raw || this.pending.some(({ res }) => !res.writableEnded)) return this.destroy();
    this.socket.writable = false;
    this.disconnect();
  }

  destroy(error?: Error): void {
    const { socket } = this;
    if (socket.destroyed) return;
    socket.destroyed = true;
    socket.readable = socket.writable = false;
    clearTimeout(this.timer);
    this.raw?.close();
    if (error) process.nextTick(() => socket.listenerCount('error') > 0 && socket.emit('error', error));
    for (const pending of [...this.pending]) pending.abort();
    for (const onDestroy of this.followers ?? []) onDestroy();
    this.disconnect();
    process.nextTick(() => {
      socket.emit('close', error !== undefined);
      if (this.writer) closeResponse.call(socket);
    });
  }

  /** The connection has closed, after the client's FIN if it has `ended`. */
  onDisconnected(ended = false, error?: Error): void {
    const { socket } = this;
    this.hangUp = undefined;
    if (ended && !socket.destroyed && socket.listenerCount('end') > 0) process.nextTick(() => socket.emit('end'));
    if (error || this.idle || this.pending.some(({ sent }) => !sent)) return this.destroy(error);
    // The loop closes once it has a whole reply, where node:http would wait for the app to end that.
    const timer = setTimeout(() => this.destroy(), PATIENCE_MS).unref();
    this.whenIdle(() => void [clearTimeout(timer), this.destroy()]);
  }

  private timeOut(): void {
    const { socket } = this;
    socket.emit('timeout');
    const heard = [...this.pending].map((pending) => pending.timeOut(socket)).includes(true);
    if (!socket.server.emit('timeout', socket) && !heard) this.destroy();
  }
}
