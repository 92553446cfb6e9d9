import type { Request } from '../runtime/request/request.js';
import type { Link } from '../runtime/link.js';
import type { Exchange } from './exchange.js';
import type { Prepared } from './reply.js';

/** What the option `compress` adds. A worker without it has none. */
export interface Compressor {
  /** An exchange that compresses its reply, once it has been told its request by `bind`. */
  open(link: Link, slot: number, generation: number): Exchange;
  bind(exchange: Exchange, request: Request): void;
  /** What to send in place of a fixed reply that is worth compressing, which the loop cannot do. */
  adopt(reply: Prepared): Prepared | undefined;
}
