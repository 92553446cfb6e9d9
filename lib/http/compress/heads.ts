// What a reply's head says about compressing it, and what compressing does to the head.
import { BodyType } from '../../bridge/layout.js';
import { isCompressible } from '../content-coding.js';
import { ReplyHead } from '../reply-head.js';
import type { Encoding } from '../../types/options.js';

/** Any of these describes the bytes as they are, or asks that they stay so. */
const HANDS_OFF = /^(content-(encoding|range|md5|digest):|(repr-)?digest:|cache-control:.*\bno-transform\b)/im;
const VARIES = /^vary:(.*,)?\s*(\*|accept-encoding)\s*(,|$)/im;
const STRONG_ETAG = /^(etag: *)(?=")/im;

/** `type` is the BodyType that stands for the head's own Content-Type, or the text of one. */
export function mayCompress({ status, text, typed }: ReplyHead, type: number | string): boolean {
  if (status < 200 || status === 204 || status === 205 || status === 206 || HANDS_OFF.test(text)) return false;
  if (!typed && typeof type === 'number') return type === BodyType.Text || type === BodyType.Json || status === 304;
  return isCompressible(typed ? (/^content-type: *(.*)/im.exec(text)?.[1] ?? '') : (type as string));
}

export function withText(head: ReplyHead, text: string): ReplyHead {
  return Object.assign(new ReplyHead(head.status), head, { text });
}

export function varied(head: ReplyHead): ReplyHead {
  if (VARIES.test(head.text)) return head;
  const extended = head.text.replace(/^vary:.*\S/im, '$&, Accept-Encoding');
  return withText(head, extended === head.text ? `${head.text}Vary: Accept-Encoding\r\n` : extended);
}

/** A strong tag promises the same bytes, and a weak one the same meaning. If-None-Match takes either for the other. */
export function weakened(head: ReplyHead): ReplyHead {
  return withText(head, head.text.replace(STRONG_ETAG, '$1W/'));
}

/** Ranges are served of the plain body only. */
export function encoded(head: ReplyHead, encoding: Encoding): ReplyHead {
  const text = head.text.replace(STRONG_ETAG, '$1W/').replace(/^accept-ranges:.*\r\n/im, '');
  return withText(head, `${text}Content-Encoding: ${encoding}\r\n`);
}
