// Names the file of a reply. The loop finds it, judges the request's conditions and sends it: see native/http/files.
import { STATUS_CODES } from 'node:http';
import { resolve } from 'node:path';
import { contentType } from 'mime-types';
import { BodyType } from '../../bridge/layout.js';
import type { NamedFile } from '../../bridge/sender.js';
import { Request } from '../../runtime/request/request.js';
import type { Exchange } from '../exchange.js';
import type { OnError } from '../failure.js';
import type { Directory, FileSender } from '../file-target.js';
import { ReplyHead } from '../reply-head.js';
import { followsClimb } from './climb.js';
import { checkRights, streamFile } from './stream-file.js';

/** No system has a longer one, and a record has room for it. */
const MAX_PATH_LENGTH = 4096;
/** Rules out all of these headers in one pass. A false match, in a body, only costs time. */
const CONDITIONAL = /\n(?:if-|range:)/i;
/** By the end of a name, from its last dot. Only those that the table has, as clients make up others. */
const types = new Map<string, string>();

function typeOf(name: string): string {
  const extension = name.slice(name.lastIndexOf('.'));
  const known = types.get(extension);
  if (known) return known;
  const type = /^\.[^/]+$/.test(extension) && contentType(extension);
  if (type && extension === extension.toLowerCase()) types.set(extension, type);
  return type || 'application/octet-stream';
}

function conditionsOf(request: Request): string {
  if (!CONDITIONAL.test(Request.textOf(request))) return '';
  const conditions = Object.entries(request.headers).filter(([name]) => name.startsWith('if-') || name === 'range');
  return conditions.map(([name, value]) => `${name}: ${value}\r\n`).join('');
}

function sendStatus(exchange: Exchange, status: number, headers?: Record<string, string>): false {
  exchange.send(new ReplyHead(status, headers), BodyType.Text, STATUS_CODES[status] ?? '');
  return false;
}

export class FileServer implements FileSender {
  /** `base` is where relative paths start. */
  constructor(
    private readonly base: string,
    private readonly startedAsRoot: boolean,
  ) {}

  send(exchange: Exchange, request: Request, head: ReplyHead, target: string | Directory, onError: OnError): boolean {
    const reads = request.method === 'GET' || request.method === 'HEAD';
    const isFile = typeof target === 'string';
    if (!isFile && !reads) return sendStatus(exchange, 405, { Allow: 'GET, HEAD' });
    const root = isFile ? resolve(this.base, target) : target.rootFrom(this.base);
    if (isFile && (root.length > MAX_PATH_LENGTH || followsClimb(target, request))) return sendStatus(exchange, 404);
    const file: NamedFile = {
      root,
      folder: isFile ? undefined : target.folderFor(request),
      type: head.typed ? '' : typeOf(isFile ? root : request.path.endsWith('/') ? target.index : request.path),
      // After any other method the handler has acted already, so it is too late for conditions.
      conditions: reads ? conditionsOf(request) : '',
      isGet: request.method === 'GET',
      acceptEncoding: undefined,
    };
    // The loop may be in another process, which is still root when the app has called setuid().
    const hasFewerRights = this.startedAsRoot && exchange.link.out.crossesThreads && process.geteuid?.() !== 0;
    if (exchange.takesFiles && !hasFewerRights) {
      exchange.sendFile(head, file);
      return false;
    }
    exchange.hold();
    const begun = file.folder
      ? checkRights(root, file.folder).then((refusal) => refusal ?? void exchange.sendFile(head, file))
      : streamFile(exchange, head, file, request.method === 'HEAD', onError);
    begun.then((refusal) => refusal && sendStatus(exchange, refusal)).catch((error: unknown) => onError(error, false));
    return true;
  }
}
