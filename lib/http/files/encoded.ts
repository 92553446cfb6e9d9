import { LRUCache } from 'lru-cache';
import { BodyType } from '../../bridge/layout.js';
import { CODECS, compressAside, compressAtOnce } from '../compress/codecs.js';
import type { Compression } from '../compress/compression.js';
import type { CompressingExchange } from '../compress/exchange.js';
import { encoded, mayCompress, varied, weakened, withText } from '../compress/heads.js';
import type { Exchange } from '../exchange.js';
import type { OnError } from '../failure.js';
import type { ReplyHead } from '../reply-head.js';
import type { Request } from '../../runtime/request/request.js';
import type { Encoding } from '../../types/options.js';
import type { Found } from './cache.js';
import { OpenFile } from './open-file.js';
import { select, type Selection } from './selection.js';

/** Of compressed bytes, in each worker. */
const BUDGET_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 1024;
/** A larger file goes out as it is, unless it has a sibling. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;
/** How long a file is trusted to have no sibling. */
const TRUST_MS = 1000;
const SECOND_NS = 1_000_000_000n;

/** A request for a file that has been found. */
export interface FileRequest {
  exchange: Exchange;
  request: Request;
  head: ReplyHead;
  file: OpenFile;
  onError: OnError;
  /** Finds the file whose name has this much more. */
  findSibling(extension: string): OpenFile | Promise<Found>;
  /** Returns true if it goes on in a promise. */
  send(file: OpenFile, selection: Selection): boolean;
}

/** One that is older was made of an earlier version. Some tools copy a file's time without its fraction. */
function isUpToDate({ modifiedNs }: OpenFile, original: OpenFile): boolean {
  return modifiedNs >= original.modifiedNs || modifiedNs === original.modifiedNs - (original.modifiedNs % SECOND_NS);
}

/** Sends files compressed: from a sibling such as app.js.br, or else from a cache. */
export class EncodedFiles {
  private readonly cache = new LRUCache<string, Buffer>({
    maxSize: BUDGET_BYTES,
    sizeCalculation: (bytes) => bytes.length + ENTRY_BYTES,
  });
  private readonly coming = new Map<string, Promise<Buffer>>();
  /** When each sibling was last found missing. */
  private readonly missing = new WeakMap<OpenFile, Partial<Record<Encoding, number>>>();

  constructor(private readonly compression: Compression) {}

  /** Returns true if the request goes on in a promise. */
  send(asked: FileRequest): boolean {
    const { exchange, request, file } = asked;
    (exchange as CompressingExchange).decided = true;
    if (!mayCompress(asked.head, file.type)) return asked.send(file, select(request, file, asked.head));
    const head = varied(asked.head);
    // These two are about exact bytes, which only the plain file has a strong tag for.
    const exact = request.header('range') !== undefined || request.header('if-match') !== undefined;
    const accepted = exact ? [] : this.compression.accepted(request);
    if (accepted.length === 0) return asked.send(file, select(request, file, head));
    exchange.hold();
    file.retain();
    this.sendBest(asked, head, accepted)
      .catch((error: unknown) => asked.onError(error, false))
      .finally(() => file.release());
    return true;
  }

  private async sendBest(asked: FileRequest, plain: ReplyHead, accepted: Encoding[]): Promise<unknown> {
    const { exchange, request, file } = asked;
    const hasTag = plain.status !== 200 || /^etag:/im.test(plain.text);
    const tagged = weakened(hasTag ? plain : withText(plain, `${plain.text}ETag: ${file.etag}\r\n`));
    const selection = select(request, file, tagged);
    const wantsBody = selection.head.status === plain.status;

    const missing = this.missing.get(file) ?? {};
    this.missing.set(file, missing);
    for (const encoding of accepted) {
      if (performance.now() - (missing[encoding] ?? -Infinity) < TRUST_MS) continue;
      const sibling = await asked.findSibling(CODECS[encoding].extension);
      if (sibling instanceof OpenFile && isUpToDate(sibling, file)) {
        if (!wantsBody) return asked.send(file, selection);
        return asked.send(sibling, { head: encoded(selection.head, encoding), start: 0, length: sibling.size });
      }
      missing[encoding] = performance.now();
    }

    if (file.size < Math.max(1, this.compression.settings.minBytes) || file.size > MAX_FILE_BYTES) {
      return asked.send(file, select(request, file, plain));
    }
    if (!wantsBody) return asked.send(file, selection);
    const bytes = await this.compressed(file, accepted[0]);
    return exchange.send(encoded(selection.head, accepted[0]), BodyType.None, bytes);
  }

  private compressed(file: OpenFile, encoding: Encoding): Buffer | Promise<Buffer> {
    // A small file that has only just changed may change again unseen.
    if (file.version === undefined) return compressAtOnce(encoding, file.bytes as Buffer);
    const key = `${encoding} ${file.version}`;
    const known = this.cache.get(key) ?? this.coming.get(key);
    if (known) return known;
    const coming = compressAside(encoding, { purpose: 'kept', sizeBytes: file.size, read: () => file.readAll() })
      .then((bytes) => (this.cache.set(key, bytes), bytes))
      .finally(() => this.coming.delete(key));
    this.coming.set(key, coming);
    return coming;
  }
}
