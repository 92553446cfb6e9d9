// Decides what of a file a request gets: preconditions and ranges, as in RFC 9110, 13.2.2.
import fresh from 'fresh';
import parseRanges from 'range-parser';
import { ReplyHead } from '../reply-head.js';
import { Request } from '../../runtime/request/request.js';
import { parseHttpDate } from './http-date.js';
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

function isStrongMatch(tag: string, etag: string): boolean {
  return tag.trim() === etag && !etag.startsWith('W/');
}

function failsPrecondition({ headers }: Request, { etag, lastModified }: Description): boolean {
  const { 'if-match': tags, 'if-unmodified-since': date = '' } = headers;
  if (tags !== undefined) return tags !== '*' && !tags.split(',').some((tag) => isStrongMatch(tag, etag));
  return Date.parse(lastModified) > parseHttpDate(date);
}

function isFresh({ headers }: Request, { etag, lastModified }: Description): boolean {
  // Not Cache-Control, which speaks to caches. fetch() adds no-cache to every conditional request.
  const { 'if-none-match': tags, 'if-modified-since': date = '' } = headers;
  if (tags !== undefined) return fresh({ 'if-none-match': tags }, { etag });
  return Date.parse(lastModified) <= parseHttpDate(date);
}

function selectRange({ method, headers }: Request, { given, etag, lastModified, whole }: Description): Selection {
  const { range, 'if-range': version } = headers;
  const size = whole.length;
  if (method !== 'GET' || range === undefined || !/^bytes=/i.test(range) || size === 0) return whole;
  if (version !== undefined && version !== lastModified && !isStrongMatch(version, etag)) return whole;
  // A suffix that is longer than the file means all of it, but the library would refuse it.
  const capped = range.replace(/(?<=[=, ]-)\d+/g, (count) => String(Math.min(Number(count), size)));
  const ranges = parseRanges(size, capped, { combine: true });
  if (ranges === -1) return { head: withLines(given, 416, `Content-Range: bytes */${size}\r\n`), start: 0, length: 0 };
  if (ranges === -2 || ranges.length > 1) return whole;
  const [{ start, end }] = ranges;
  const head = withLines(whole.head, 206, `Content-Range: bytes ${start}-${end}/${size}\r\n`);
  return { head, start, length: end - start + 1 };
}

export function select(request: Request, file: OpenFile, given: ReplyHead): Selection {
  let description = descriptions.get(file);
  if (description?.given !== given) descriptions.set(file, (description = describeFile(file, given)));
  // After any other method the handler has acted already, so it is too late for conditions.
  const applies = given.status === 200 && (request.method === 'GET' || request.method === 'HEAD');
  if (!applies || !CONDITIONAL.test(Request.textOf(request))) return description.whole;
  if (failsPrecondition(request, description)) return { head: withLines(given, 412, ''), start: 0, length: 0 };
  if (!isFresh(request, description)) return selectRange(request, description);
  return { head: withLines(given, 304, description.validators), start: 0, length: 0 };
}
