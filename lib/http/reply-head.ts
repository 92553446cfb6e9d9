import { Flag } from '../bridge/layout.js';
import { MAX_PIECE } from '../bridge/outbound.js';
import { codedError } from '../errors.js';
import type { ReplyHeaders } from '../types/app.js';
import { describe, isObject } from '../values.js';

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_IN_A_VALUE = /[^\t\x20-\x7e\x80-\xff]/;

/**
 * A name that has passed the check, and its last use. Most replies repeat the one before, and then get the very string
 * that it had, which needs no check, no joining and no flattening.
 */
interface Checked {
  readonly lower: string;
  value: string;
  /** The head's text without that line, and with it. */
  before: string | undefined;
  after: string;
}

/** Apps use few, unless they echo a client's. */
const checkedNames = new Map<string, Checked>();
const MAX_CHECKED_NAMES = 512;

function invalid(message: string): Error {
  return codedError('ERR_INVALID_HEADER', message);
}

function checkName(name: string): Checked {
  if (!HEADER_NAME.test(name)) throw invalid(`${describe(name)} is not a valid name for a header`);
  // As a key it is interned, and so compares by identity.
  const [lower] = Object.keys({ [name.toLowerCase()]: 0 });
  const checked = { lower, value: '', before: undefined, after: '' };
  if (checkedNames.size < MAX_CHECKED_NAMES) checkedNames.set(name, checked);
  return checked;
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
    const checked = checkedNames.get(name) ?? checkName(name);
    const text = typeof value === 'number' ? String(value) : value;
    if (typeof text !== 'string') throw invalid(`The header ${name} must be a string, not ${describe(value)}`);
    const before = this.text;
    const repeats = text === checked.value;
    if (!repeats && NOT_IN_A_VALUE.test(text)) {
      throw invalid(`The header ${name} has a control character, or one beyond Latin-1`);
    }
    if (!this.note(checked.lower, text)) return;
    if (repeats && before === checked.before) return void (this.text = checked.after);
    this.append(`${name}: ${text}\r\n`);
    checked.value = text;
    checked.before = before;
    checked.after = this.text;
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
