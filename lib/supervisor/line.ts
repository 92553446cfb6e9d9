import type { Duplex } from 'node:stream';
import { deserialize, serialize } from 'node:v8';
import { ByteQueue } from '../byte-queue.js';

const PREFIX_BYTES = 4;

/** What the socket has room for is written before this returns, so a last message survives an exit. */
export function writeMessage<Message>(socket: Duplex, message: Message): void {
  const body = serialize(message);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix.writeUInt32LE(body.length);
  socket.write(Buffer.concat([prefix, body]));
}

/** Messages between a supervisor and a thread of a worker process. Node's own channel is left to the app. */
export class Line<Outgoing, Incoming> {
  constructor(
    readonly socket: Duplex,
    onMessage: (message: Incoming) => void,
  ) {
    const unread = new ByteQueue();
    socket.on('data', (bytes: Buffer) => {
      unread.adopt(bytes);
      while (unread.size >= PREFIX_BYTES) {
        const size = PREFIX_BYTES + unread.peek(PREFIX_BYTES).readUInt32LE();
        if (unread.size < size) break;
        onMessage(deserialize(unread.take(size).subarray(PREFIX_BYTES)) as Incoming);
      }
    });
    // The other process has gone, which each side hears of in another way.
    socket.on('error', () => {});
  }

  send(message: Outgoing): void {
    writeMessage(this.socket, message);
  }
}
