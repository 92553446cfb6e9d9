// What `run` does around each request. Node's own parser and server code do the rest.
import { AsyncResource, executionAsyncResource } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { current } from './current.js';
import type { NodeServer, NodeSocket } from './node-internals.js';
import type { Shapes } from './shapes.js';

type Keyed = Record<symbol, unknown>;

/** Those that come with `req` and `res`. */
export const REQUEST_EVENTS = ['request', 'checkContinue', 'checkExpectation'];

/** By server: what is asked of each request whether it leaves this copy. */
export const offloaders = new WeakMap<NodeServer, (req: IncomingMessage) => boolean>();

/** The server's listeners do not hear an event that `takes` returns true for. */
export function interceptEvents(server: NodeServer, takes: (event: string, ...args: unknown[]) => boolean): void {
  const own = Object.hasOwn(server, 'emit') ? server.emit : undefined;
  function emit(this: NodeServer, ...args: Parameters<typeof takes>): boolean {
    // Tracers patch the prototype's, also later.
    return takes(...args) || Reflect.apply(own ?? (Object.getPrototypeOf(this) as NodeServer).emit, this, args);
  }
  Object.defineProperty(server, 'emit', { value: emit, writable: true, configurable: true });
}

export function onReply(shapes: Shapes | undefined, res: ServerResponse): void {
  current.routes?.onReply(res.req);
  shapes?.see(res);
}

/**
 * Up to Node 22, AsyncLocalStorage keeps its stores on the resource that is running, and one parser serves all requests
 * of a connection. Returns a function that puts them back as they were at the first, so that what enterWith() left
 * does not reach the next client of a proxy.
 */
function storeKeeper(): () => void {
  let initial: Keyed | undefined;
  return () => {
    const resource = executionAsyncResource() as Keyed & object;
    // The shortcut makes a new one for each request.
    if (resource instanceof AsyncResource) return;
    initial ??= { ...resource };
    for (const key of Object.getOwnPropertySymbols(resource)) {
      if (key.description === 'kResourceStore') resource[key] = initial[key];
    }
  };
}

/** Call it once node:http has taken the socket. `handOver` is called before an `upgrade` or a `connect` event. */
export function watchRequests(socket: NodeSocket, shapes: Shapes, handOver: () => void): void {
  const { parser } = socket;
  if (!parser) return;
  const { onIncoming } = parser;
  const resetStores = storeKeeper();
  const leaves = offloaders.get(socket.server);
  parser.onIncoming = (req, keepAlive) => {
    resetStores();
    shapes.prepare(req);
    if (!leaves?.(req)) current.request = req;
    try {
      const { through } = current;
      const result = through
        ? through(req.method ?? '', req.url ?? '', onIncoming, req, keepAlive)
        : onIncoming(req, keepAlive);
      if ((req as IncomingMessage & { upgrade: boolean }).upgrade) {
        shapes.restore(req);
        handOver();
      }
      return result;
    } finally {
      current.request = undefined;
      current.routes?.onCalled();
    }
  };
}
