// The opening handshake (RFC 6455, 4.2). The loop has checked the method, the version, Connection and Upgrade.
import { createHash } from 'node:crypto';
import { invalidReply } from '../../errors.js';
import { type Exchange, Switch } from '../../http/exchange.js';
import { UPGRADE_REQUIRED } from '../../http/reply.js';
import { ReplyHead } from '../../http/reply-head.js';
import { watchOrigin } from '../../runtime/request/cross-site.js';
import type { Request } from '../../runtime/request/request.js';
import type { Acceptance, WebSocketHandlers } from '../../types/websocket.js';
import { describe, isObject, isThenable, unknownKey } from '../../values.js';
import { refuseForeign } from './origin.js';

const GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
/** 16 bytes in base64. */
const KEY = /^[A-Za-z0-9+/]{22}==$/;
/** An app that named an extension would promise what is not spoken. */
const RESERVED_HEADER = /^(upgrade|sec-websocket-(accept|extensions)):/im;

/** Sends the 101, and sees to it that `data` reaches the connection. */
export type Accept = (exchange: Exchange, head: ReplyHead, request: Request, data: unknown) => void;

function acceptingHead(request: Request, key: string, { protocol, headers }: Acceptance): ReplyHead {
  const head = new ReplyHead(101, headers);
  const reserved = RESERVED_HEADER.exec(head.text);
  if (reserved) throw invalidReply(`The header ${reserved[1]} of an upgrade is the server's to write`);
  if (protocol !== undefined) {
    const offered = request.header('sec-websocket-protocol')?.split(/[ \t]*,[ \t]*/) ?? [];
    if (!offered.includes(protocol))
      throw invalidReply(`The client has not offered the protocol ${describe(protocol)}`);
    head.add('Sec-WebSocket-Protocol', protocol);
  }
  const proof = createHash('sha1').update(key).update(GUID).digest('base64');
  head.text += `Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${proof}\r\n`;
  return head;
}

/** Returns a reply, or a promise of one. One that accepts is a Switch. */
export function shakeHands(request: Request, handlers: WebSocketHandlers, accept: Accept): unknown {
  const key = request.header('sec-websocket-key') ?? '';
  if (request.header('sec-websocket-version') !== '13') return UPGRADE_REQUIRED;
  if (!KEY.test(key)) return { status: 400, body: 'Sec-WebSocket-Key must be 16 bytes in base64' };

  const origin = watchOrigin(request);
  const decide = (verdict: unknown = {}): unknown => {
    // A Response has a status too.
    if (isObject(verdict) && 'status' in verdict) return verdict;
    // Nothing that may have been meant as a refusal accepts.
    const plain = isObject(verdict) && [Object.prototype, null].includes(Object.getPrototypeOf(verdict) as object);
    if (!plain || unknownKey(verdict, ['data', 'protocol', 'headers'])) {
      throw invalidReply(`upgrade returns { data, protocol, headers } or a Response, not ${describe(verdict)}`);
    }
    const head = acceptingHead(request, key, verdict);
    return refuseForeign(request, origin) ?? new Switch((exchange) => accept(exchange, head, request, verdict.data));
  };
  const verdict = handlers.upgrade?.(request);
  return isThenable(verdict) ? verdict.then(decide) : decide(verdict);
}
