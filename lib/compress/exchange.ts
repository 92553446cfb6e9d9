import type { Chunk } from '../bridge/outbound.js';
import { Exchange, type ReplySource } from '../http/exchange.js';
import { report } from '../http/failure.js';
import type { ReplyHead } from '../http/reply-head.js';
import type { Request } from '../request/request.js';
import type { Link } from '../runtime/link.js';
import { compressAside, compressAtOnce, MAX_AT_ONCE_BYTES } from './codecs.js';
import type { Compression } from './compression.js';
import { Encoder } from './encoder.js';
import { encoded, mayCompress, varied, weakened } from './heads.js';

const bytesOf = (body: Chunk): Uint8Array => (typeof body === 'string' ? Buffer.from(body) : body);

/** Every reply leaves through its exchange, whichever kind of handler made it. So this is where it is compressed. */
export class CompressingExchange extends Exchange {
  /** Set before the reply. */
  request!: Request;
  /** What is sent from here on goes out as it is. */
  decided = false;
  private encoder: Encoder | undefined;
  /** They wait for the encoder's last bytes. */
  private replyTrailers = '';

  constructor(
    link: Link,
    slot: number,
    generation: number,
    private readonly compression: Compression,
  ) {
    super(link, slot, generation);
  }

  override send(given: ReplyHead, type: number, body: Chunk): void {
    const { minBytes } = this.compression.settings;
    // Counting a string's bytes takes a pass over it, and its length mostly tells enough.
    const isSmall = body.length < minBytes && (body.length * 3 < minBytes || Buffer.byteLength(body) < minBytes);
    const head = this.consider(given, type, isSmall || body.length === 0);
    const encoding = head && head.status !== 304 && this.compression.accepted(this.request).at(0);
    if (!encoding) return super.send(head ?? given, type, body);

    let result = this.compression.fixed(given, encoding);
    result ??= body.length <= MAX_AT_ONCE_BYTES ? compressAtOnce(encoding, bytesOf(body)) : undefined;
    if (!result) {
      // A copy, as the handler may use its bytes again.
      const own = typeof body === 'string' ? body : Buffer.from(body);
      result = compressAside(encoding, 'reply', () => (this.gone ? undefined : bytesOf(own)));
    }
    if (result instanceof Uint8Array) return super.send(encoded(head, encoding), type, result);
    this.hold();
    result.then(
      (bytes) => this.open && super.send(encoded(head, encoding), type, bytes),
      (error) => {
        report(this.request, error);
        this.hangUp();
      },
    );
  }

  override begin(given: ReplyHead, type: number, length: number, source?: ReplySource): void {
    const head = this.consider(
      given,
      type,
      length === 0 || (length > 0 && length < this.compression.settings.minBytes),
    );
    const accepted = head && head.status !== 304 ? this.compression.accepted(this.request) : [];
    if (!head || accepted.length === 0) return super.begin(head ?? given, type, length, source);
    // A client may keep it open for days, and gzip can do with a tenth of the others' memory.
    const encoding = head.isEventStream && accepted.includes('gzip') ? 'gzip' : accepted[0];
    if (this.request.method === 'HEAD' || !source) return super.begin(encoded(head, encoding), type, -1, source);

    const encoder = (this.encoder = new Encoder(encoding, head.isEventStream ? 'events' : 'stream', {
      write: (bytes) => super.write(bytes),
      end: (failed) => this.endEncoded(failed),
      onRoom: () => source.onRoom(),
    }));
    super.begin(encoded(head, encoding), type, -1, {
      onRoom: () => encoder.resume(),
      onGone: () => {
        this.endEncoded(true);
        source.onGone();
      },
      onStop: (closing) => source.onStop(closing),
    });
  }

  override write(chunk: Chunk): boolean {
    return this.encoder ? this.encoder.write(chunk) : super.write(chunk);
  }

  override end(failed = false, trailers = ''): void {
    this.replyTrailers = trailers;
    if (this.encoder && !failed) this.encoder.end();
    else this.endEncoded(failed);
  }

  override hangUp(): void {
    this.encoder?.destroy();
    super.hangUp();
  }

  private endEncoded(failed: boolean): void {
    this.encoder?.destroy();
    this.encoder = undefined;
    super.end(failed, failed ? '' : this.replyTrailers);
  }

  /** Returns the head with `Vary`, if some client would get this reply compressed. */
  private consider(head: ReplyHead, type: number, isSmall: boolean): ReplyHead | undefined {
    if (this.decided) return undefined;
    this.decided = true;
    if (head.status !== 304) return !isSmall && mayCompress(head, type) ? varied(head) : undefined;
    // It must have the tag that the 200 had, and only the client still knows whether that was compressed.
    const tag = /^etag: *(".*")/im.exec(head.text)?.[1];
    const wasEncoded = tag !== undefined && this.request.header('if-none-match')?.includes(`W/${tag}`);
    return mayCompress(head, type) ? varied(wasEncoded ? weakened(head) : head) : undefined;
  }
}
