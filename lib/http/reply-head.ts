import { Flag } from '../bridge/layout.js';
import { MAX_PIECE } from '../bridge/outbound.js';
import { codedError } from '../errors.js';
import type { ReplyHeaders } from '../types/app.js';
import { describe, isObject } from '../values.js';

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_IN_A_VALUE = /[^\t\x20-\x7e\x80-\xff]/;

/** Names that have passed the check, in lower case. Apps use few, unless they echo a client's. */
const checkedNames = new Map<string, string>();
const MAX_CHECKED_NAMES = 512;

function invalid(message: string): Error {
  return codedError('ERR_INVALID_HEADER', message);
}

function lowerName(name: string): string {
  let lower = checkedNames.get(name);
  if (lower !== undefined) return lower;
  if (!HEADER_NAME.test(name)) throw invalid(`${describe(name)} is not a valid name for a header`);
  lower = name.toLowerCase();
  if (checkedNames.size < MAX_CHECKED_NAMES) checkedNames.set(name, lower);
  return lower;
}

/** A reply's status and checked headers. Those about framing and the connection are the loop's to write. */
export class ReplyHead {
  /** Whole lines. */
  text = '';
  flags = 0;
  /** Whether the app has named a Content-Type. */
  typed = false;
  isEventStream = false;
  /** The Content-Length that the app has stated, or -1. */
  length = -1;

  constructor(
    readonly status: number,
    headers?: ReplyHeaders,
  ) {
    if (headers === undefined) return;
    if (!isObject(headers)) throw invalid(`A reply's headers must be an object, not ${describe(headers)}`);
    if (Symbol.iterator in headers)
      for (const [name, value] of headers as Iterable<[string, string]>) this.add(name, value);
    else for (const name of Object.keys(headers)) this.add(name, headers[name]);
  }

  add(name: string, value: unknown): void {
    if (value === undefined) return;
    if (Array.isArray(value)) return value.forEach((each) => this.add(name, each));
    const lower = lowerName(name);
    const text = typeof value === 'number' ? String(value) : value;
    if (typeof text !== 'string') throw invalid(`The header ${name} must be a string, not ${describe(value)}`);
    if (NOT_IN_A_VALUE.test(text)) throw invalid(`The header ${name} has a control character, or one beyond Latin-1`);
    if (this.note(lower, text)) this.append(`${name}: ${text}\r\n`);
  }

  /** Before any header. */
  setPhrase(phrase: string): void {
    if (NOT_IN_A_VALUE.test(phrase)) throw invalid('The status message has a control character, or one beyond Latin-1');
    this.flags |= Flag.Phrased;
    this.append(`HTTP/1.1 ${this.status} ${phrase}\r\n`);
  }

  private append(line: string): void {
    this.text += line;
    if (this.text.length > MAX_PIECE) throw invalid(`A reply's headers may take ${MAX_PIECE} bytes`);
  }

  /** Returns whether the header goes out as it is. */
  private note(name: string, value: string): boolean {
    switch (name) {
      case 'content-type':
        this.typed = true;
        this.isEventStream = value.startsWith('text/event-stream');
        return true;
      case 'date':
        this.flags |= Flag.Dated;
        return true;
      case 'content-length':
        if (!/^\d{1,15}$/.test(value)) throw invalid(`The header Content-Length is no length: ${describe(value)}`);
        this.length = Number(value);
        return false;
      case 'connection':
        if (/\bclose\b/i.test(value)) this.flags |= Flag.Hangup;
        return false;
      default:
        return name !== 'transfer-encoding';
    }
  }
}
