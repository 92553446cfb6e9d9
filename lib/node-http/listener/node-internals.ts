// The parts of node:http's objects that its own server uses, and that have no public form.
import { EventEmitter } from 'node:events';
import { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { codedError } from '../../errors.js';

export interface NodeRequest extends IncomingMessage {
  upgrade: boolean;
  /** Somebody has begun to read. */
  _consuming: boolean;
  _readableState: { resumeScheduled: boolean };
  _addHeaderLines(raw: string[], count: number): void;
  /** Reads the rest of the body, and drops it. */
  _dump(): void;
}

export interface NodeResponse extends ServerResponse {
  /** The whole head, once it has been checked and can no longer change. */
  _header: string;
  _headerSent: boolean;
  _closed: boolean;
  /** Whole lines. */
  _trailer: string;
  _storeHeader(firstLine: string, headers: unknown): void;
}

function symbolOf(object: object, name: string): symbol | undefined {
  return Object.getOwnPropertySymbols(object).find(({ description }) => description === name);
}

export const storeHeader = (ServerResponse.prototype as NodeResponse)._storeHeader;
const needDrain = symbolOf(new ServerResponse(new IncomingMessage({} as Socket)), 'kNeedDrain') as symbol;
const detachAbortSignal = symbolOf(IncomingMessage.prototype, 'kDetachAbortSignal');

/** The listener for `close` that a response adds to its socket, and by which it closes too. */
export const closeResponse = ((): ((this: unknown) => void) => {
  const socket = new EventEmitter() as Socket;
  new ServerResponse(new IncomingMessage(socket)).assignSocket(socket);
  return socket.listeners('close')[0] as () => void;
})();

/** Tells a response that has been asked to wait that it may write again. */
export function drain(res: NodeResponse): void {
  if (!res.writableNeedDrain) return;
  Reflect.set(res, needDrain, false);
  res.emit('drain');
}

/** Where `req.signal` follows the socket, it stops doing so: the request has been answered. */
export function detachSignal(req: NodeRequest): void {
  if (detachAbortSignal) (Reflect.get(req, detachAbortSignal) as () => void).call(req);
}

let judge: Server | undefined;

/** What node:http's parser has against a request that starts with these bytes. Without any, it has ended too soon. */
export function parserError(bytes: Buffer): Error | undefined {
  let found: Error | undefined;
  // The loop has its own limit, and tracers hook into the `emit` that servers inherit.
  judge ??= Object.assign(new Server({ maxHeaderSize: 2 ** 20 }), { emit: EventEmitter.prototype.emit });
  const socket = new PassThrough() as PassThrough & { parser: { onIncoming(req: NodeRequest): number } };
  const hear = (error: Error): unknown => (found = error);
  judge.on('clientError', hear).emit('connection', socket);
  // A head that it accepts must not become a request.
  socket.parser.onIncoming = (req) => {
    req.upgrade = false;
    return 0;
  };
  socket.emit('data', bytes.length > 0 ? bytes : Buffer.from('GET /'));
  if (bytes.length === 0) socket.emit('end');
  judge.off('clientError', hear);
  socket.destroy();
  return found;
}

/** Each is tried on objects of its own, as the adapter uses it: a name can outlive its meaning. */
const PARTS: Record<string, (req: NodeRequest, res: NodeResponse, socket: Socket) => boolean> = {
  'constructors that can be called on another object'(req, res, socket) {
    Reflect.apply(IncomingMessage, Object.create(IncomingMessage.prototype), [socket]);
    Reflect.apply(ServerResponse, Object.create(ServerResponse.prototype), [req]);
    return true;
  },
  'req._addHeaderLines'(req) {
    req._addHeaderLines(['A', 'b'], 2);
    return req.headers.a === 'b';
  },
  'req._consuming, req._readableState and req._dump'(req) {
    const untouched = req._consuming === false && req._readableState.resumeScheduled === false;
    req._dump();
    return untouched && req._readableState.resumeScheduled;
  },
  'a way to detach req.signal'(req, res, socket) {
    detachSignal(req);
    const before = socket.listenerCount('close');
    Reflect.get(req, 'signal');
    return socket.listenerCount('close') === before;
  },
  'res._storeHeader, res._header and res._headerSent'(req, res, socket) {
    res._storeHeader = (firstLine, headers) => {
      storeHeader.call(res, firstLine, headers);
      res._headerSent = true;
      res.chunkedEncoding = false;
    };
    res.assignSocket(socket);
    res.write('body');
    socket.uncork();
    return res._header.startsWith('HTTP/1.1 200 OK\r\n') && String(socket.read()) === 'body';
  },
  'the event prefinish'(req, res, socket) {
    let heard = false;
    res.assignSocket(socket);
    res.on('prefinish', () => (heard = true)).end();
    return heard;
  },
  'socket._httpMessage'(req, res, socket) {
    res.assignSocket(socket);
    return Reflect.get(socket, '_httpMessage') === res;
  },
  "one listener for a socket's close"(req, res, socket) {
    res.assignSocket(socket);
    closeResponse.call(socket);
    return socket.listeners('close').includes(closeResponse) && res._closed;
  },
  'socket.parser'() {
    const error = parserError(Buffer.from('GET / HTTP/1.1\r\nHost: a\r\n\r\n?'));
    return (error as NodeJS.ErrnoException).code === 'HPE_INVALID_METHOD';
  },
  'res._trailer'(req, res) {
    res.addTrailers({ A: 'b' });
    return res._trailer === 'A: b\r\n';
  },
  'res._closed': (req, res) => Reflect.set(res, '_closed', true) && Reflect.get(res, 'closed') === true,
  'res[kNeedDrain]': (req, res) => needDrain in res && Reflect.set(res, needDrain, true) && res.writableNeedDrain,
};

let checked = false;

/** Throws if this version of Node has changed any of them. */
export function checkNodeInternals(): void {
  if (checked) return;
  for (const [name, works] of Object.entries(PARTS)) {
    let cause: unknown;
    try {
      const socket = new PassThrough() as unknown as Socket;
      const req = new IncomingMessage(socket);
      if (works(req as NodeRequest, new ServerResponse(req) as NodeResponse, socket)) continue;
    } catch (error) {
      cause = error;
    }
    const message =
      `A node:http app needs ${name}, which Node ${process.version} has changed or dropped. ` +
      'Use a newer pentaloop, or another version of Node';
    throw codedError('ERR_UNSUPPORTED_NODE', message, cause === undefined ? undefined : { cause });
  }
  checked = true;
}
