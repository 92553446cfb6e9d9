// A node:http server or listener that an app exports to `serve`. It never listens, and its errors do not end the worker.
import { Server } from 'node:http';
import { report as reportFailure } from '../../http/failure.js';
import { TAKEN } from '../../http/reply.js';
import { report } from '../../report.js';
import type { App, Handler, Listener, Reply } from '../../types/app.js';
import { isThenable } from '../../values.js';
import type { TlsServer } from '../credentials.js';
import type { NodeServer } from '../node-internals.js';
import { interceptEvents, REQUEST_EVENTS } from '../requests.js';
import type * as Secure from '../secure-server.js';
import { cameOverHttp2 } from './request-socket.js';
import { ManagedServer } from './server.js';

function prepare(server: NodeServer): ManagedServer {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- node:tls is slow to load
  const secure = 'setSecureContext' in server ? (require('../secure-server.js') as typeof Secure) : undefined;
  const managed = new ManagedServer(
    { server, tls: secure?.SecureServer.of(server as unknown as TlsServer) },
    {
      addressesAsLoop: true,
      loopContinues: true,
      onThrown: (error) => report("a listener of the app's server failed:", error),
    },
  );
  const { close, _emitCloseIfDrained } = server;
  // Node takes a server without a handle for one that is closing, and would emit `close` after each last connection.
  server._emitCloseIfDrained = () => {};
  // An app's listener for SIGTERM runs once the links have ended, and often exits with 1 if this fails.
  server.close = (done) => {
    server._emitCloseIfDrained = _emitCloseIfDrained;
    return close.call(server, done && ((error) => done(managed.tables.size > 0 ? error : undefined))) as NodeServer;
  };
  return managed;
}

/** Once the app has set its server up. The options of `serve` stand for the server's own limits. */
export function settle(server: NodeServer): void {
  Object.assign(server, { keepAliveTimeout: 0, requestTimeout: 0, maxHeaderSize: 2 ** 20 });
  // Node's own, by which closeIdleConnections() and closeAllConnections() know of sockets.
  const track = server.listeners('listening').find(({ name }) => name === 'setupConnectionsTracking');
  track?.call(server);
}

/** Not sooner, as Node would take the minor version for that of HTTP/1.0. */
function showHttp2(server: NodeServer): void {
  interceptEvents(server, (event, req) => {
    if (REQUEST_EVENTS.includes(event) && cameOverHttp2(req)) {
      Object.assign(req as object, { httpVersion: '2.0', httpVersionMajor: 2, httpVersionMinor: 0 });
    }
    return false;
  });
}

/** `given` is the app's server, if it has one. Any other app is lent one. */
export function adaptListener(listener: Listener, app: App, given: Server | undefined): [Handler, ManagedServer] {
  let result: unknown;
  const hear: Listener = (req, res) => (result = listener.call(app, req, res));
  // Those of Express, which `req` and `res` are then made with.
  const { request, response } = listener as { request?: unknown; response?: unknown };
  const server = (given ?? new Server(Object.assign(hear, { request, response }))) as NodeServer;
  const managed = prepare(server);
  const taken = TAKEN as unknown as Reply;
  let showsHttp2 = false;

  const handler: Handler = (incoming) => {
    if (!showsHttp2 && (showsHttp2 = incoming.httpVersion === '2.0')) showHttp2(server);
    result = undefined;
    // `before` may let a later request pass first.
    const served = managed.serve(incoming, app.before === undefined);
    const returned: unknown = result;
    if (!served || !(served.relay.thrown ?? isThenable(returned))) return taken;
    const { socket, relay } = served;
    // Until the reply has begun, a failure goes the way of any handler's.
    const fail = (error: unknown): Reply => {
      const { reply } = relay;
      const { unbegun } = reply;
      if (!relay.ended) {
        if (unbegun) reply.release();
        else reply.end(true);
        socket.abandon(relay);
        if (unbegun) throw error;
      }
      reportFailure(incoming, error);
      return taken;
    };
    return relay.thrown ? fail(relay.thrown.error) : (returned as Promise<unknown>).then(() => taken, fail);
  };
  return [handler, managed];
}
