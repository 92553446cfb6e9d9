// `req.socket` is always the connection's. But where a request runs beside others, its end and its timeout must be its
// own. So the members of IncomingMessage that act on the socket are shown another while they run.
import { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';

const OUTLET = Symbol('outlet');
type Diverted = IncomingMessage & { [OUTLET]: Socket };

function diverted<Args extends unknown[], Result>(member: (this: IncomingMessage, ...args: Args) => Result) {
  return function (this: Diverted, ...args: Args): Result {
    const { socket } = this;
    // A stream pipeline takes the socket away, so that its failure leaves room for a reply.
    if (socket) this.socket = this[OUTLET];
    try {
      return member.apply(this, args);
    } finally {
      if (this.socket === this[OUTLET]) this.socket = socket;
    }
  };
}

const { prototype } = IncomingMessage;
const destroy = diverted(prototype._destroy);
const setTimeout = diverted(prototype.setTimeout);
/** Only in later versions of Node. */
const getSignal = Object.getOwnPropertyDescriptor(prototype, 'signal')?.get;
const signal = getSignal && { get: diverted<[], unknown>(getSignal), configurable: true };

export function divert(req: IncomingMessage, outlet: Socket): void {
  (req as Diverted)[OUTLET] = outlet;
  req._destroy = destroy;
  req.setTimeout = setTimeout;
  if (signal) Object.defineProperty(req, 'signal', signal);
}
