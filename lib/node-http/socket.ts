// A net.Socket whose bytes pass through the native loop. All that is not in this file is Node's own code.
import { Socket, type SocketConstructorOpts } from 'node:net';
import { codedError } from '../errors.js';
import { isIntegerIn } from '../values.js';
import type { Callback, LoopHandle, Piece } from './handle.js';
import { HeldWrites, type WritableState } from './held-writes.js';
import type { NodeServer, NodeSocket, StreamHandle } from './node-internals.js';
import { onReply } from './requests.js';
import { setHeadersCheaply } from './set-header.js';
import { endUnreadRequestsCheaply } from './unread-request.js';
import { clearTimeout, setTimeout } from '../timers.js';

const Base = Socket as unknown as new (options: SocketConstructorOpts) => NodeSocket;
const { setTimeout: nodeSetTimeout, write: nodeWrite } = Socket.prototype;
const kState = Symbol('pentaloop');

/** Not performance.now(), which is slow to load and which tests replace. */
const nowMs = (): number => process.uptime() * 1000;

class State {
  /** Null once libuv has the connection. */
  handle: LoopHandle | null;
  /** What had passed by then. */
  readBefore = 0;
  writtenBefore = 0;
  idleMs = 0;
  activeAt = 0;
  timer: NodeJS.Timeout | undefined = undefined;
  timerAt = Infinity;
  usesNodeTimer = false;
  putsOffEnd: (() => boolean) | undefined = undefined;

  constructor(
    handle: LoopHandle,
    readonly held: HeldWrites,
  ) {
    this.handle = handle;
  }
}

function armTimer(socket: LoopSocket, state: State): void {
  const dueAt = state.activeAt + state.idleMs;
  if (dueAt >= state.timerAt) return;
  clearTimeout(state.timer);
  state.timerAt = dueAt;
  state.timer = setTimeout(onTimer, Math.ceil(dueAt - nowMs()), socket, state).unref();
}

function onTimer(socket: LoopSocket, state: State): void {
  state.timerAt = Infinity;
  if (state.idleMs === 0) return;
  if (nowMs() >= state.activeAt + state.idleMs) socket.emit('timeout');
  else armTimer(socket, state);
}

export class LoopSocket extends Base {
  declare [kState]: State;
  declare _writableState: WritableState;

  constructor(handle: LoopHandle, server: NodeServer) {
    super({
      handle,
      allowHalfOpen: server.allowHalfOpen,
      pauseOnCreate: server.pauseOnConnect,
      readableHighWaterMark: server.highWaterMark,
      writableHighWaterMark: server.highWaterMark,
      // The socket has these from its listener.
      noDelay: server.noDelay,
      keepAlive: server.keepAlive,
      keepAliveInitialDelay: server.keepAliveInitialDelay * 1000,
    } as SocketConstructorOpts);
    this[kState] = new State(handle, new HeldWrites(this));
    this.server = this._server = server;
    handle.socket = this;
  }

  override write(chunk: Piece['chunk'], encoding?: unknown, callback?: unknown): boolean {
    const { handle, held } = this[kState];
    if (handle && super.write === nodeWrite && held.hold(chunk, encoding, callback)) return true;
    held.spill();
    return super.write(chunk, encoding as BufferEncoding, callback as Callback);
  }

  override uncork(): void {
    const { handle, held } = this[kState];
    if (held.any && this._writableState.corked === 1) {
      // Either may have been replaced on this socket, by a program that counts or records its bytes.
      if (handle && this._writev === ownWritev && this._write === ownWrite) {
        if (this._httpMessage) onReply(handle.shapes, this._httpMessage);
        this._unrefTimer();
        held.send(handle);
      } else held.spill();
    }
    super.uncork();
  }

  override destroy(error?: Error, callback?: Callback): this {
    this[kState]?.held.spill();
    return Reflect.apply(super.destroy, this, [error, callback]) as this;
  }

  override _write(chunk: Piece['chunk'], encoding: BufferEncoding, callback: Callback): void {
    if (this[kState].handle) this._writev([{ chunk, encoding }], callback);
    else super._write(chunk, encoding, callback);
  }

  override _writev(pieces: Piece[], callback: Callback): void {
    const { handle } = this[kState];
    if (!handle || !this._handle) return super._writev?.(pieces, callback);
    if (this._httpMessage) onReply(handle.shapes, this._httpMessage);
    this._unrefTimer();
    handle.write(pieces, callback);
  }

  /**
   * node:http sets a timeout after each reply and clears it at the next request, and Node makes a timer each time.
   * Here that only stores a time, which one timer looks at when it fires. A program that has replaced Node's method
   * gets its own.
   */
  override setTimeout(ms: number, callback?: () => void): this {
    const state = this[kState];
    const usual = callback === undefined && isIntegerIn(ms, 0, 2 ** 31 - 1) && super.setTimeout === nodeSetTimeout;
    if (!usual || state.usesNodeTimer) super.setTimeout(usual ? 0 : ms, callback);
    state.usesNodeTimer = !usual;
    if (this.destroyed) return this;
    (this as { timeout?: number }).timeout = ms;
    state.idleMs = usual ? ms : 0;
    this._unrefTimer();
    return this;
  }

  override _unrefTimer(): void {
    const state = this[kState];
    if (state.usesNodeTimer) return super._unrefTimer();
    if (state.idleMs === 0) return;
    state.activeAt = nowMs();
    armTimer(this, state);
  }

  override end(...args: unknown[]): this {
    if (args[0] === undefined && !this.readableEnded && this[kState].putsOffEnd?.()) return this;
    this[kState].held.spill();
    return Reflect.apply(super.end, this, args) as this;
  }

  override _destroy(error: Error | null, callback: Callback): void {
    this[kState].idleMs = 0;
    clearTimeout(this[kState].timer);
    super._destroy(error, callback);
  }

  override resetAndDestroy(): this {
    const { handle } = this[kState];
    return this._handle && handle?.description?.remote ? this._reset() : super.resetAndDestroy();
  }
}

const { _write: ownWrite, _writev: ownWritev } = LoopSocket.prototype;

// Programs tell a socket by its constructor, and count its bytes across a change of handle.
const carried = (name: string, before: 'readBefore' | 'writtenBefore'): PropertyDescriptor => ({
  get(this: LoopSocket): number {
    return (Reflect.get(Socket.prototype, name, this) as number) + (this[kState]?.[before] ?? 0);
  },
});
Object.defineProperties(LoopSocket.prototype, {
  constructor: { value: Socket },
  bytesRead: carried('bytesRead', 'readBefore'),
  _bytesDispatched: carried('_bytesDispatched', 'writtenBefore'),
  // Node counts bytesWritten from it.
  writableBuffer: {
    get(this: LoopSocket): unknown {
      this[kState]?.held.spill();
      return Reflect.get(Socket.prototype, 'writableBuffer', this);
    },
  },
});

setHeadersCheaply();
endUnreadRequestsCheaply((socket) => handleOf(socket) !== undefined);

/** A bare `end()` does nothing if `asked` returns true. An own method would give the socket another hidden class. */
export function putOffEnd(socket: LoopSocket, asked: () => boolean): void {
  socket[kState].putsOffEnd = asked;
}

export function handleOf(socket: unknown): LoopHandle | undefined {
  return (socket as Partial<LoopSocket> | null | undefined)?.[kState]?.handle ?? undefined;
}

/**
 * Gives a socket libuv's own handle, which node:tls, node:http2 and child processes need. False if the loop has to keep
 * it: it does the TLS, or has output to finish.
 */
export function moveToNode(socket: LoopSocket, needed = false): boolean {
  const state = socket[kState];
  const { handle } = state;
  if (!handle) return true;
  state.held.spill();
  const { description } = handle;
  const fd = handle.release(needed);
  if (fd === undefined) return false;
  const donor = new Base({ fd, readable: false, writable: false });
  const own = donor._handle as StreamHandle & Record<symbol, unknown>;
  donor._handle = null;
  for (const key of Object.getOwnPropertySymbols(own)) if (own[key] === donor) own[key] = socket;
  // In managed mode it is a Unix socket, which does not know the client.
  if (!own.getpeername && description?.remote) {
    own.getpeername = (into) => handle.getpeername(into);
    own.getsockname = (into) => handle.getsockname(into);
  }
  Object.assign(state, { handle: null, readBefore: handle.bytesRead, writtenBefore: handle.bytesWritten });
  socket._handle = own;
  own.reading = handle.reading;
  if (own.reading) own.readStart();
  if (!handle.hasRef()) socket.unref();
  return true;
}

/** For what is about to hand `value` to another process. */
export function requireNodeHandle(value: unknown): void {
  if (!handleOf(value) || (value as LoopSocket).destroyed || moveToNode(value as LoopSocket, true)) return;
  throw codedError(
    'ERR_SOCKET_IN_LOOP',
    'A socket cannot go to another process over TLS, from a request that is offloaded or in managed mode, or in the middle of a write',
  );
}
