// A reply's head as text, from a node to a front.
import { BodyType, Flag } from '../../bridge/layout.js';
import { ReplyHead } from '../../http/reply-head.js';

const FIRST_LINE = /^([2-5]\d\d) (\d) (-1|\d{1,15})$/;
const BODY_TYPES: number[] = Object.values(BodyType);

/** `length` is -1 if it is not stated. */
export function packReplyHead({ status, text, flags }: ReplyHead, type: number, length: number): string {
  return `${status} ${type} ${length}\r\n${text}${flags & Flag.Hangup ? 'Connection: close\r\n' : ''}`;
}

/** Checks it like a head that the app has given, and throws if it is malformed. */
export function unpackReplyHead(packed: string): { head: ReplyHead; type: number; length: number } {
  const [first, ...lines] = packed.split('\r\n').slice(0, -1);
  const [, status, type, length] = (FIRST_LINE.exec(first) ?? []).map(Number);
  if (!BODY_TYPES.includes(type)) throw new Error('its head has no first line');
  return { head: headOf(status, lines), type, length };
}

/** The same for trailers, which are whole lines. */
export function checkedTrailers(text: string): string {
  return headOf(200, text.split('\r\n').slice(0, -1)).text;
}

function headOf(status: number, lines: string[]): ReplyHead {
  const head = new ReplyHead(status);
  for (const line of lines) {
    const colon = line.indexOf(': ');
    head.add(line.slice(0, Math.max(0, colon)), line.slice(colon + 2));
  }
  return head;
}
