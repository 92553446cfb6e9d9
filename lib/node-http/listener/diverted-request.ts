// `req.socket` is always the connection's. But where a request runs beside others, its end and its timeout must be its
// own. So the members of IncomingMessage that act on the socket are shown another while they run.
import { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';

const OUTLET = Symbol('outlet');
const SOCKET = Symbol('socket');
type Diverted = IncomingMessage & { [OUTLET]: Socket; [SOCKET]?: Socket };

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

/** The stream whose `req.socket` the running code has read last. */
let asker: Diverted | undefined;
const forgetAsker = (): void => (asker = undefined);
const settled = Promise.resolve();

const noted = {
  get(this: Diverted): Socket | undefined {
    if (!asker) void settled.then(forgetAsker);
    // eslint-disable-next-line @typescript-eslint/no-this-alias -- it is what there is to note
    asker = this;
    return this[SOCKET];
  },
  set(this: Diverted, socket: Socket): void {
    this[SOCKET] = socket;
  },
  enumerable: true,
  configurable: true,
};

/** For a request over HTTP/2. Call it before the constructor, since changing a property would make `req` slow. */
export function noteAsking(req: object): void {
  Object.defineProperty(req, 'socket', noted);
}

/**
 * Apps give up on a reply with `req.socket.destroy()`, as Express does after an error, and mean no other stream by it.
 * Returns the outlet of the stream that `socket` has just been reached through, if any.
 */
export function outletMeantBy(socket: object): Socket | undefined {
  const outlet = asker?.[SOCKET] === socket ? asker[OUTLET] : undefined;
  return outlet === socket ? undefined : outlet;
}
