import type { Server, ServerResponse } from 'node:http';
import type { Chunk } from '../../bridge/outbound.js';
import type { Client } from './client.js';
import { outletMeantBy } from './diverted-request.js';
import { closeResponse } from './node-internals.js';
import { SocketFacts } from './socket-facts.js';

export type Callback = () => void;
type Event = string | symbol;
type Listener = Parameters<SocketFacts['on']>[1];

const bytesOf = (data: Chunk, encoding?: BufferEncoding | null): Uint8Array =>
  typeof data === 'string' ? Buffer.from(data, encoding ?? 'utf8') : data;

/** Stands where node:http has a net.Socket. It carries bodies only, since the loop does the framing. */
export class ClientSocket extends SocketFacts {
  readable = true;
  writable = true;
  destroyed = false;
  timeout: number | undefined = undefined;
  /** ServerResponse writes to both of these. */
  _httpMessage: ServerResponse | null = null;
  readonly _writableState = { corked: 0 };
  /** Private, since an app may hang any name on its socket. */
  readonly #client: Client;

  constructor(
    client: Client,
    readonly server: Server,
  ) {
    super(client.facts);
    this.#client = client;
  }

  get readableHighWaterMark(): number {
    return 64 * 1024;
  }

  get writableHighWaterMark(): number {
    return 64 * 1024;
  }

  get writableCorked(): number {
    return 0;
  }

  get writableLength(): number {
    return this.#client.writer?.writableLength ?? 0;
  }

  /** The client calls a response's own listener itself, which saves adding and removing it for each request. */
  override on(event: Event, listener: Listener): this {
    if (listener === closeResponse) return this;
    if (event === 'close') this.#client.onCloseListener();
    return super.on(event, listener);
  }

  override addListener(event: Event, listener: Listener): this {
    return this.on(event, listener);
  }

  override prependListener(event: Event, listener: Listener): this {
    if (event === 'close') this.#client.onCloseListener();
    return super.prependListener(event, listener);
  }

  override removeListener(event: Event, listener: Listener): this {
    return listener === closeResponse ? this : super.removeListener(event, listener);
  }

  write(data: Chunk, encoding?: BufferEncoding | Callback | null, callback?: Callback | null): boolean {
    if (typeof encoding === 'function') return this.write(data, null, encoding);
    const { writer } = this.#client;
    if (writer) return writer.write(data, encoding, callback);
    this.#client.writeRaw(bytesOf(data, encoding));
    if (callback) process.nextTick(callback);
    return true;
  }

  end(data?: Chunk | Callback, encoding?: BufferEncoding | Callback, callback?: Callback): this {
    if (data && typeof data !== 'function') this.write(data, typeof encoding === 'string' ? encoding : null);
    const done = [data, encoding, callback].find((each) => typeof each === 'function');
    if (done) process.nextTick(done);
    const outlet = outletMeantBy(this);
    (outlet ?? this.#client).end();
    if (outlet) this.#client.disconnect();
    return this;
  }

  destroy(error?: Error): this {
    const outlet = outletMeantBy(this);
    (outlet ?? this.#client).destroy(error);
    if (outlet) this.#client.disconnect();
    return this;
  }

  destroySoon(): void {
    this.end();
  }

  resetAndDestroy(): this {
    return this.destroy();
  }

  setTimeout(ms: number, callback?: Callback): this {
    this.#client.setTimeout(ms);
    if (!callback) return this;
    return ms > 0 ? this.once('timeout', callback) : this.off('timeout', callback);
  }

  // The loop gathers writes by itself, and the server's options hold for every connection.
  cork(): void {}
  uncork(): void {}

  pause(): this {
    return this;
  }

  resume(): this {
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}
