// A head that the loop refuses. Node's parser names the fault, and the server's `clientError` listener answers.
import type { Exchange } from '../../http/exchange.js';
import { setTimeout } from '../../timers.js';
import type { NodeParser } from '../node-internals.js';
import { Relay } from './relay.js';
import type { RequestSocket } from './request-socket.js';

/** How long to wait for a listener that has only to close the socket. */
const PATIENCE_MS = 2000;

export const requestTimeout = (): Error =>
  Object.assign(new Error('Request timeout'), { code: 'ERR_HTTP_REQUEST_TIMEOUT' });

/** Undefined if Node finds no fault with the head. Without any bytes, it has ended too soon. */
function errorFor(parser: NodeParser, status: number, rawPacket: Buffer): Error | undefined {
  if (status === 408) return requestTimeout();
  // A head that it accepts must not become a request.
  parser.onIncoming = (req) => {
    Object.assign(req, { upgrade: false });
    return 0;
  };
  const overflows = status === 414 || status === 431;
  let parsed: unknown = overflows
    ? Object.assign(new Error(), { code: 'HPE_HEADER_OVERFLOW', reason: 'Header overflow' })
    : parser.execute(rawPacket.length > 0 ? rawPacket : Buffer.from('GET /'));
  if (rawPacket.length === 0) parsed = parser.finish();
  if (!(parsed instanceof Error)) return undefined;
  return Object.assign(parsed, { rawPacket, message: `Parse Error: ${(parsed as { reason?: string }).reason}` });
}

/** What the listener leaves undone, the loop does. The listener may throw. */
export function refuse(owner: RequestSocket, exchange: Exchange, status: number, bytes: Buffer): void {
  const { socket } = owner;
  const relay = new Relay(owner, exchange, false, false, status);
  const giveUp = (): void => {
    relay.reply.answer(status);
    socket.destroy();
  };
  owner.add(relay);
  exchange.hold();
  const error = socket.parser && errorFor(socket.parser, status, bytes);
  if (!error) return giveUp();
  setTimeout(giveUp, PATIENCE_MS).unref();
  owner.handle.scope.runInAsyncScope(() => socket.emit('error', error));
}
