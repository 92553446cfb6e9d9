import { readSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { deserialize, serialize } from 'node:v8';
import { ByteQueue } from './byte-queue.js';

const PREFIX_BYTES = 4;

export function encodeMessage<Message>(message: Message): Buffer {
  const body = serialize(message);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix.writeUInt32LE(body.length);
  return Buffer.concat([prefix, body]);
}

function readExactly(fd: number, sizeBytes: number): Buffer {
  const bytes = Buffer.alloc(sizeBytes);
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let at = 0; at < sizeBytes;) {
    try {
      const read = readSync(fd, bytes, at, sizeBytes - at, null);
      if (read === 0) process.exit(1);
      at += read;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
  return bytes;
}

/** Holds the thread until the next message has come. If its sender has gone, this process ends too. */
export function awaitMessage<Message>(fd: number): Message {
  return deserialize(readExactly(fd, readExactly(fd, PREFIX_BYTES).readUInt32LE())) as Message;
}

/** Messages between two of our processes. Node's own channel is left to the app. */
export class IpcChannel<Outgoing, Incoming> {
  private readonly unread = new ByteQueue();
  private paused = false;
  private closed = false;

  /** `onClose` comes after the last message. */
  constructor(
    readonly socket: Duplex,
    private readonly onMessage: (message: Incoming) => void,
    private readonly onClose?: () => void,
  ) {
    socket.on('data', (bytes: Buffer) => {
      this.unread.adopt(bytes);
      this.deliver();
    });
    socket.on('close', () => {
      this.closed = true;
      this.deliver();
    });
    // The other process has gone, and `close` follows.
    socket.on('error', () => {});
  }

  /**
   * What the socket has room for is written before this returns, so a last message survives an exit. False asks the
   * caller to wait for the socket's `drain`.
   */
  send(message: Outgoing): boolean {
    return !this.socket.writable || this.socket.write(encodeMessage(message));
  }

  /** No message is delivered until `resume()`, not even one that has been read. */
  pause(): void {
    this.paused = true;
    this.socket.pause();
  }

  resume(): void {
    this.paused = false;
    this.socket.resume();
    process.nextTick(() => this.deliver());
  }

  private deliver(): void {
    const { unread } = this;
    while (!this.paused && unread.size >= PREFIX_BYTES) {
      const size = PREFIX_BYTES + unread.peek(PREFIX_BYTES).readUInt32LE();
      if (unread.size < size) break;
      this.onMessage(deserialize(unread.take(size).subarray(PREFIX_BYTES)) as Incoming);
    }
    if (!this.closed || this.paused) return;
    this.closed = false;
    this.onClose?.();
  }
}
