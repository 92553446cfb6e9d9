import type { Chunk } from '../../bridge/outbound.js';
import type { WebSocketConnection } from '../../types/websocket.js';
import type { Sender } from './sender.js';

/** What the app sees. */
export class Socket implements WebSocketConnection {
  readonly #sender: Sender;

  constructor(
    sender: Sender,
    public data: unknown,
    readonly remoteAddress: string,
  ) {
    this.#sender = sender;
  }

  get bufferedBytes(): number {
    return this.#sender.bufferedBytes;
  }

  send(data: Chunk): boolean {
    return this.#sender.send(data);
  }

  close(code = 1000, reason = ''): void {
    this.#sender.close(code, reason);
  }

  subscribe(topic: string): void {
    this.#sender.setSubscribed(topic, true);
  }

  unsubscribe(topic: string): void {
    this.#sender.setSubscribed(topic, false);
  }
}
