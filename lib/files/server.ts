import { STATUS_CODES } from 'node:http';
import type { ChannelFiles } from '../bridge/files.js';
import { BodyType } from '../bridge/layout.js';
import type { Exchange } from '../http/exchange.js';
import type { OnError } from '../http/failure.js';
import type { Directory, FileSender } from '../http/file-target.js';
import { ReplyHead } from '../http/reply-head.js';
import type { Request } from '../request/request.js';
import { FileCache, type Found } from './cache.js';
import { OpenFile } from './open-file.js';
import { select } from './selection.js';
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

  constructor(files: ChannelFiles, base: string) {
    this.cache = new FileCache(files, base);
  }

  send(exchange: Exchange, request: Request, head: ReplyHead, target: string | Directory, onError: OnError): boolean {
    const directory = typeof target === 'string' ? undefined : target;
    if (directory && request.method !== 'GET' && request.method !== 'HEAD') {
      return sendStatus(exchange, 405, { Allow: 'GET, HEAD' });
    }
    const path = typeof target === 'string' ? target : target.pathFor(request);
    if (path === undefined) return sendStatus(exchange, 404);
    const found = this.cache.find(path, directory);
    // The system skips an empty segment, and a guard that compares paths does not.
    const send = (file: OpenFile): boolean =>
      directory && /^\/|\/\//.test(path)
        ? sendStatus(exchange, 404)
        : this.sendFile(exchange, request, head, file, onError);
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

  private sendFile(exchange: Exchange, request: Request, given: ReplyHead, file: OpenFile, onError: OnError): boolean {
    const selection = select(request, file, given);
    const { head, start, length } = selection;
    const { bytes } = file;
    if (bytes) {
      exchange.send(head, BodyType.None, length === bytes.length ? bytes : bytes.subarray(start, start + length));
    } else if (length === 0 || request.method === 'HEAD' || head.status === 204 || head.status === 304) {
      exchange.begin(head, BodyType.None, length);
      exchange.end();
    } else {
      return new Transfer(exchange, file, selection, onError).step();
    }
    return false;
  }
}
