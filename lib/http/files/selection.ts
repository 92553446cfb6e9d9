// The head and the part of a file that a request gets. The loop's code judges its preconditions and ranges.
import { routes } from '../../bridge/routes.js';
import { ReplyHead } from '../reply-head.js';
import { Request } from '../../runtime/request/request.js';
import type { OpenFile } from './open-file.js';

export interface Selection {
  head: ReplyHead;
  start: number;
  length: number;
}

/** What is the same for every request for a file, given the app's own head. */
interface Description {
  given: ReplyHead;
  etag: string;
  lastModified: string;
  /** The lines that a 304 has too. */
  validators: string;
  whole: Selection;
}

/** Rules out all of these headers in one pass. A false match, in a body, only costs time. */
const CONDITIONAL = /\n(?:if-|range:)/i;
const descriptions = new WeakMap<OpenFile, Description>();

function withLines(given: ReplyHead, status: number, lines: string): ReplyHead {
  return Object.assign(new ReplyHead(status), { text: given.text + lines, flags: given.flags });
}

/** The app's headers take the place of those that the file would give. */
function describeFile(file: OpenFile, given: ReplyHead): Description {
  const own = (name: RegExp): string | undefined => name.exec(given.text)?.[1];
  const [etag, lastModified] = [own(/^etag: (.*)/im), own(/^last-modified: (.*)/im)];
  let validators = '';
  let lines = given.typed ? '' : `Content-Type: ${file.type}\r\n`;
  if (given.status === 200) {
    if (etag === undefined) validators += `ETag: ${file.etag}\r\n`;
    if (lastModified === undefined) validators += `Last-Modified: ${file.lastModified}\r\n`;
    lines += `${validators}Accept-Ranges: bytes\r\n`;
  }
  const whole = { head: withLines(given, given.status, lines), start: 0, length: file.size };
  return { given, etag: etag ?? file.etag, lastModified: lastModified ?? file.lastModified, validators, whole };
}

export function select(request: Request, file: OpenFile, given: ReplyHead): Selection {
  let description = descriptions.get(file);
  if (description?.given !== given) descriptions.set(file, (description = describeFile(file, given)));
  // After any other method the handler has acted already, so it is too late for conditions.
  const applies = given.status === 200 && (request.method === 'GET' || request.method === 'HEAD');
  if (!applies || !CONDITIONAL.test(Request.textOf(request))) return description.whole;
  const { etag, lastModified, validators, whole } = description;
  const lines = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const { status, start, length } = routes.selectPart(
    lines.join(''),
    etag,
    lastModified,
    file.size,
    request.method === 'GET',
  );
  if (status === 200) return whole;
  const range = `Content-Range: bytes ${status === 206 ? `${start}-${start + length - 1}` : '*'}/${file.size}\r\n`;
  if (status === 206) return { head: withLines(whole.head, status, range), start, length };
  return { head: withLines(given, status, status === 304 ? validators : status === 416 ? range : ''), start, length };
}
