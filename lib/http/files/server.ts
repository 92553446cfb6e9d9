import { STATUS_CODES } from 'node:http';
import type { ChannelFiles } from '../../bridge/files.js';
import { BodyType } from '../../bridge/layout.js';
import type { Compression } from '../compress/compression.js';
import type { Exchange } from '../exchange.js';
import type { OnError } from '../failure.js';
import type { Directory, FileSender } from '../file-target.js';
import { ReplyHead } from '../reply-head.js';
import { ReplyStream } from '../stream.js';
import type { Request } from '../../runtime/request/request.js';
import { FileCache, type Found } from './cache.js';
import { followsClimb } from './climb.js';
import type * as Encoded from './encoded.js';
import { OpenFile } from './open-file.js';
import { select, type Selection } from './selection.js';
import { Transfer } from './transfer.js';

function sendStatus(exchange: Exchange, status: number, headers?: Record<string, string>): false {
  exchange.send(new ReplyHead(status, headers), BodyType.Text, STATUS_CODES[status] ?? '');
  return false;
}

/** The same address with a slash. A second slash in front, or a backslash, would make it another site's. */
function withSlash({ path, url }: Request): string {
  const query = url.indexOf('?');
  return `${path.replace(/^[/\\]+/, '/')}/${query < 0 ? '' : url.slice(query)}`;
}

/** Answers requests with files. Its methods return true if the request goes on in a promise. */
export class FileServer implements FileSender {
  private readonly cache: FileCache;
  private readonly encoded: Encoded.EncodedFiles | undefined;

  constructor(files: ChannelFiles, base: string, compression: Compression | undefined) {
    this.cache = new FileCache(files, base);
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded only by servers that compress
    this.encoded = compression && new (require('./encoded.js') as typeof Encoded).EncodedFiles(compression);
  }

  send(exchange: Exchange, request: Request, head: ReplyHead, target: string | Directory, onError: OnError): boolean {
    const directory = typeof target === 'string' ? undefined : target;
    if (directory && request.method !== 'GET' && request.method !== 'HEAD') {
      return sendStatus(exchange, 405, { Allow: 'GET, HEAD' });
    }
    const path = typeof target === 'string' ? target : target.pathFor(request);
    if (path === undefined || (!directory && followsClimb(path, request))) return sendStatus(exchange, 404);
    const found = this.cache.find(path, directory);
    const send = (file: OpenFile): boolean => {
      // The system skips an empty segment, and a guard that compares paths does not.
      if (directory && /^\/|\/\//.test(path)) return sendStatus(exchange, 404);
      if (!this.encoded) return this.sendFile(exchange, request, select(request, file, head), file, onError);
      return this.encoded.send({
        ...{ exchange, request, head, file, onError },
        findSibling: (extension) => this.cache.find(path + extension, directory),
        send: (chosen, selection) => this.sendFile(exchange, request, selection, chosen, onError),
      });
    };
    if (found instanceof OpenFile) return send(found);

    const proceed = (result: Found): boolean => {
      exchange.link.beat();
      if (result instanceof OpenFile) return send(result);
      if (result === 'directory' && directory?.index && !request.path.endsWith('/')) {
        return sendStatus(exchange, 301, { Location: withSlash(request) });
      }
      return sendStatus(exchange, result === 'forbidden' ? 403 : 404);
    };
    exchange.hold();
    found.then(proceed).catch((error: unknown) => onError(error, false));
    return true;
  }

  private sendFile(
    exchange: Exchange,
    request: Request,
    selection: Selection,
    file: OpenFile,
    onError: OnError,
  ): boolean {
    const { head, start, length } = selection;
    const { bytes } = file;
    if (bytes) {
      exchange.send(head, BodyType.None, length === bytes.length ? bytes : bytes.subarray(start, start + length));
    } else if (length === 0 || request.method === 'HEAD' || head.status === 204 || head.status === 304) {
      exchange.begin(head, BodyType.None, length);
      exchange.end();
    } else if (!exchange.takesFiles) {
      head.length = length;
      const body = file.read(start, length);
      void new ReplyStream(exchange, { head, type: BodyType.None, body }, body, onError).run();
      return true;
    } else {
      return new Transfer(exchange, file, selection, onError).step();
    }
    return false;
  }
}
