import type { Chunk } from '../../bridge/outbound.js';
import { routes } from '../../bridge/routes.js';
import type { Compressor } from '../compressor.js';
import type { Exchange } from '../exchange.js';
import type { Prepared } from '../reply.js';
import type { ReplyHead } from '../reply-head.js';
import type { Request } from '../../runtime/request/request.js';
import type { Link } from '../../runtime/link.js';
import type { Encoding } from '../../types/options.js';
import { isChunk } from '../../values.js';
import { compressAside } from './codecs.js';
import { CompressingExchange } from './exchange.js';
import { mayCompress, withText } from './heads.js';
import type { CompressSettings } from './options.js';

/** Clients send a handful of different headers, all of them short. */
const MAX_KNOWN_HEADERS = 64;
const MAX_HEADER_LENGTH = 256;

interface FixedReply {
  body: Chunk;
  versions: Map<Encoding, Buffer | Promise<Buffer>>;
}

/** What a worker knows about compressing its replies. */
export class Compression implements Compressor {
  private readonly known = new Map<string, Encoding[]>();
  private readonly fixedReplies = new Map<ReplyHead, FixedReply>();

  constructor(readonly settings: CompressSettings) {}

  open(link: Link, slot: number, generation: number): Exchange {
    return new CompressingExchange(link, slot, generation, this);
  }

  bind(exchange: Exchange, request: Request): void {
    (exchange as CompressingExchange).request = request;
  }

  adopt(reply: Prepared): Prepared | undefined {
    const { body, type } = reply;
    if (!isChunk(body) || Buffer.byteLength(body) < this.settings.minBytes) return undefined;
    if (!mayCompress(reply.head, type)) return undefined;
    // A head of its own, by which it is known when it is sent.
    const head = withText(reply.head, reply.head.text);
    this.fixedReplies.set(head, { body, versions: new Map() });
    return { head, type, body };
  }

  /** The compressed body of the fixed reply that has this head, if one has. */
  fixed(head: ReplyHead, encoding: Encoding): Buffer | Promise<Buffer> | undefined {
    const { body, versions } = this.fixedReplies.get(head) ?? {};
    if (body === undefined || !versions) return undefined;
    if (!versions.has(encoding)) {
      const made = compressAside(encoding, { purpose: 'kept', sizeBytes: body.length, read: () => Buffer.from(body) });
      versions.set(encoding, made);
      made.then(
        (bytes) => versions.set(encoding, bytes),
        () => versions.delete(encoding),
      );
    }
    return versions.get(encoding);
  }

  /** Those that the client would rather have than the plain body, the best first. */
  accepted(request: Request): Encoding[] {
    const header = request.header('accept-encoding') ?? '';
    const known = this.known.get(header);
    if (known) return known;
    const accepted = routes.rankEncodings(header, this.settings.encodings);
    if (header.length > MAX_HEADER_LENGTH) return accepted;
    if (this.known.size === MAX_KNOWN_HEADERS) this.known.clear();
    // A copy, as a slice would keep its whole request.
    this.known.set(Buffer.from(header, 'latin1').toString('latin1'), accepted);
    return accepted;
  }
}
