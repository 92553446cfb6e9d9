// node:http corks its socket around each reply, and Writable then spends more on a small one than the system call
// does. So small writes to a corked socket are held here, and go straight to the loop. Whenever a program could tell
// the difference, they are first given to Writable, which then does as it would have.
import { Writable } from 'node:stream';
import type { Callback, LoopHandle, Piece } from './handle.js';
import { shortcuts } from './shortcut-counts.js';

/** So that they fit the output of a loop, in any encoding. */
const MOST_HELD = 16 * 1024;

export interface WritableState {
  corked: number;
  length: number;
  pendingcb: number;
  highWaterMark: number;
  defaultEncoding: BufferEncoding;
}

interface Held extends Piece {
  callback: Callback | undefined;
}

type Owner = Writable & { _writableState: WritableState };

const { write: nodeWrite } = Writable.prototype;

function callBack(pieces: Held[]): void {
  for (const { callback } of pieces) callback?.(null);
}

export class HeldWrites {
  private pieces: Held[] = [];
  private size = 0;

  constructor(private readonly socket: Owner) {}

  get any(): boolean {
    return this.pieces.length > 0;
  }

  /** False if the write is Writable's. */
  hold(chunk: unknown, encoding: unknown, callback: unknown): boolean {
    const { socket } = this;
    const state = socket._writableState;
    const isText = typeof chunk === 'string';
    if (state.corked === 0 || state.pendingcb !== 0 || !(isText || chunk instanceof Buffer)) return false;
    if (encoding && encoding !== 'latin1' && encoding !== 'utf8') return false;
    if (callback && typeof callback !== 'function') return false;
    const size = this.size + chunk.length;
    if (size >= state.highWaterMark || size >= MOST_HELD || !socket.writable) return false;
    const given = (encoding as BufferEncoding | undefined) || state.defaultEncoding;
    this.pieces.push({ chunk, encoding: given, callback: (callback as Callback | undefined) || undefined });
    state.length += chunk.length;
    this.size = size;
    return true;
  }

  /** Gives them to Writable. The socket is still corked. */
  spill(): void {
    if (!this.any) return;
    for (const { chunk, encoding, callback } of this.take()) nodeWrite.call(this.socket, chunk, encoding, callback);
  }

  /** Just before the socket is uncorked. */
  send(handle: LoopHandle): void {
    const result = handle.sendSmall(this.pieces);
    if (result === 0) {
      shortcuts.replies++;
      return process.nextTick(callBack, this.take());
    }
    // Writable waits for room, or tells of the failure. The handle knows that it has these bytes already.
    handle.sentAhead = result;
    this.spill();
  }

  private take(): Held[] {
    const { pieces } = this;
    this.socket._writableState.length -= this.size;
    this.pieces = [];
    this.size = 0;
    return pieces;
  }
}
