// Once many requests have had the same method and header names, they get a pattern of their own. One match then checks
// a head and cuts out its values, which go into copies of a `rawHeaders` and a `headers` that have the names already.
import type { PlainHead } from './plain-request.js';

export const URL_PATTERN = String.raw`\/[!"$-~]*`;
/** It has no blank at either end. */
export const VALUE_PATTERN = '[!-~][ -~]*(?<! )';
export const LENGTH_PATTERN = String.raw`0|[1-9]\d{0,8}`;

const FRAMING_VALUES = new Map([
  ['content-length', LENGTH_PATTERN],
  ['connection', '[Kk]eep-[Aa]live'],
]);
/** The whole match and the URL come first. */
const FIRST_VALUE = 2;

export class HeadLayout {
  private readonly pattern: RegExp;
  private readonly headers: string[];
  private readonly byKey: Record<string, string>;
  private readonly keys: string[];
  private readonly lengthAt: number;

  /**
   * `methodName` and `fields` are those of a plain head with simple headers. So they have only letters, digits, `_` and
   * `-`, which mean nothing in a pattern.
   */
  constructor(
    methodName: string,
    private readonly method: number,
    fields: { name: string; key: string }[],
  ) {
    const lines = fields.map(({ name, key }) => `${name}: (${FRAMING_VALUES.get(key) ?? VALUE_PATTERN})\r\n`);
    this.pattern = new RegExp(`^${methodName} (${URL_PATTERN}) HTTP/1\\.1\r\n${lines.join('')}\r\n`);
    this.headers = fields.flatMap(({ name }) => [name, '']);
    this.keys = fields.map(({ key }) => key);
    this.byKey = Object.fromEntries(this.keys.map((key) => [key, '']));
    this.lengthAt = this.keys.indexOf('content-length');
  }

  /** Undefined if the head at the start of `text` is of another kind. */
  read(text: string): PlainHead | undefined {
    const match = this.pattern.exec(text);
    if (!match) return undefined;
    const { method, keys, lengthAt } = this;
    const headers = this.headers.slice();
    const byKey = { ...this.byKey };
    for (let at = 0; at < keys.length; at++) headers[2 * at + 1] = byKey[keys[at]] = match[FIRST_VALUE + at];
    const bodyBytes = lengthAt < 0 ? 0 : +match[FIRST_VALUE + lengthAt];
    return { method, url: match[1], headers, byKey, sizeBytes: match[0].length, bodyBytes, layout: this };
  }
}
