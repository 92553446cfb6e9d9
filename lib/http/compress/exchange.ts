import { Kind } from '../../bridge/layout.js';
import type { Chunk } from '../../bridge/outbound.js';
import type { NamedFile } from '../../bridge/sender.js';
import { Exchange, type ReplySource } from '../exchange.js';
import { report } from '../failure.js';
import type { ReplyHead } from '../reply-head.js';
import { hasBrowserCredentials } from '../../runtime/request/cross-site.js';
import type { Request } from '../../runtime/request/request.js';
import type { Link } from '../../runtime/link.js';
import type { Encoding } from '../../types/options.js';
import { compressAside, compressAtOnce, MAX_AT_ONCE_BYTES } from './codecs.js';
import type { Compression } from './compression.js';
import { Encoder } from './encoder.js';
import { encoded, mayCompress, varied, weakened } from './heads.js';
import { padBody, paddingOptions } from './padding.js';

/** As in native/codec/sticky_key.h. */
const OPENING_BYTES = 16 * 1024;

const bytesOf = (body: Chunk): Uint8Array => (typeof body === 'string' ? Buffer.from(body) : body);

/**
 * To find a secret by the sizes of compressed replies (BREACH), a page of another site has the user's browser ask for
 * them, with guesses that they repeat. The browser says whose request it is.
 */
function mayBeProbe(request: Request): boolean {
  return request.header('sec-fetch-site') === 'cross-site' && hasBrowserCredentials(request);
}

/** Every reply leaves through its exchange, whichever kind of handler made it. So this is where it is compressed. */
export class CompressingExchange extends Exchange {
  /** Set before the reply. */
  request!: Request;
  /** What is sent from here on goes out as it is. */
  private decided = false;
  private encoder: Encoder | undefined;
  private shownLength = 0;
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
    const result = encoding && (this.compression.fixed(given, encoding) ?? this.compress(encoding, body));
    if (!result) return super.send(head ?? given, type, body);
    if (result instanceof Uint8Array) return super.send(encoded(head, encoding), type, result);
    this.hold();
    result.then(
      (bytes) => this.open && super.send(encoded(head, encoding), type, bytes),
      (error) => {
        if (!this.gone) report(this.request, error);
        this.hangUp();
      },
    );
  }

  override sendFile(head: ReplyHead, file: NamedFile): void {
    if (!mayCompress(head, file.type)) return super.sendFile(head, file);
    super.sendFile(varied(head), { ...file, acceptEncoding: this.request.header('accept-encoding') ?? '' });
  }

  override begin(given: ReplyHead, type: number, length: number, source?: ReplySource): void {
    const head = this.consider(
      given,
      type,
      length === 0 || (length > 0 && length < this.compression.settings.minBytes),
    );
    const accepted = head && head.status !== 304 ? this.compression.accepted(this.request) : [];
    const { isEventStream } = given;
    // A client may keep it open for days, and only gzip can do without an encoder between events.
    const encoding = accepted.find((each) => !isEventStream || each === 'gzip');
    if (!head || !encoding || mayBeProbe(this.request)) return super.begin(head ?? given, type, length, source);
    if (this.request.method === 'HEAD' || !source) return super.begin(encoded(head, encoding), type, -1, source);

    const kind = { encoding, isEventStream, isPadded: hasBrowserCredentials(this.request) };
    const encoder = (this.encoder = new Encoder(kind, {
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
    if (!this.encoder) return super.write(chunk);
    this.showOpening(chunk);
    return this.encoder.write(chunk);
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

  /** Undefined if the body is to go out as it is. */
  private compress(encoding: Encoding, body: Chunk): Buffer | Promise<Buffer> | undefined {
    if (mayBeProbe(this.request)) return undefined;
    this.showOpening(body);
    const isPadded = hasBrowserCredentials(this.request);
    const more = isPadded ? paddingOptions(encoding) : undefined;
    const finish = (bytes: Buffer): Buffer => (isPadded ? padBody(encoding, bytes) : bytes);
    if (body.length <= MAX_AT_ONCE_BYTES) return finish(compressAtOnce(encoding, bytesOf(body), more));
    // A copy, as the handler may use its bytes again.
    const own = typeof body === 'string' ? body : Buffer.from(body);
    return compressAside(encoding, {
      purpose: 'reply',
      sizeBytes: own.length,
      read: () => bytesOf(own),
      isUnwanted: () => this.gone,
      more,
    }).then(finish);
  }

  /** The loop looks for the key of `sticky` in the start of a body, and could not find it once that is compressed. */
  private showOpening(piece: Chunk): void {
    if (!this.compression.settings.issuesKeys || this.shownLength === OPENING_BYTES) return;
    const room = OPENING_BYTES - this.shownLength;
    const shown = typeof piece === 'string' ? piece.slice(0, room) : piece.subarray(0, room);
    this.shownLength += shown.length;
    this.link.out.output(this, Kind.Key, 0, '', shown);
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
