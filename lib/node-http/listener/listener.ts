// Runs a node:http listener. `req` and `res` are Node's own objects, since frameworks replace their prototypes.
import { channel } from 'node:diagnostics_channel';
import { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { report } from '../../http/failure.js';
import { TAKEN } from '../../http/reply.js';
import { rawFields } from '../../runtime/request/head.js';
import type { Handler, HttpRequest, Listener, Reply } from '../../types/app.js';
import { isThenable } from '../../values.js';
import { Clients } from './clients.js';
import { noteAsking } from './diverted-request.js';
import { exchangeOf, hasBody, piecesOf, textOf } from '../../http/incoming.js';
import { checkNodeInternals, type NodeRequest, type NodeResponse } from './node-internals.js';
import { Transaction } from './transaction.js';

type Constructor<Instance, Argument> = new (argument: Argument) => Instance;

/**
 * Express gives each `req` and `res` its app's prototype. Changing that makes every later access to the object slow,
 * so they are made with it.
 */
function constructorFor<Instance, Argument>(
  base: object,
  prototype: unknown,
  prepare?: (instance: Instance) => void,
): Constructor<Instance, Argument> {
  const initialize = base as (this: Instance, argument: Argument) => void;
  function Made(this: Instance, argument: Argument): void {
    prepare?.(this);
    initialize.call(this, argument);
  }
  Made.prototype = prototype instanceof initialize ? prototype : initialize.prototype;
  return Made as unknown as Constructor<Instance, Argument>;
}

function describeRequest(req: NodeRequest, request: HttpRequest, text: string, httpVersion: string): void {
  req.method = request.method;
  req.url = request.url;
  req.httpVersionMajor = 1;
  req.httpVersionMinor = httpVersion === '1.0' ? 0 : 1;
  req.httpVersion = httpVersion;
  req.upgrade = false;
  const raw = rawFields(text);
  // Body parsers take a request for empty unless it has one of these two.
  if (httpVersion === '2.0' && hasBody(request) && request.header('content-length') === undefined) {
    raw.push('transfer-encoding', 'chunked');
  }
  req._addHeaderLines(raw, raw.length);
}

const starts = channel('http.server.request.start');
const finishes = channel('http.server.response.finish');

function publish(request: NodeRequest, response: NodeResponse, server: Server): void {
  const message = { request, response, socket: request.socket, server };
  response.on('finish', () => finishes.publish(message));
  starts.publish(message);
}

/** The servers for which the loop leaves 100 Continue to the app. */
export const checksContinue = new WeakSet<Server>();

const CONTINUE = /^100-continue(, 100-continue)*$/i;

/** The loop lets another expectation than 100 Continue through only to a server that listens for it. */
function emitExpecting(server: Server, expected: string, transaction: Transaction, req: NodeRequest): void {
  const { res } = transaction;
  if (!CONTINUE.test(expected)) {
    if (!server.emit('checkExpectation', req, res)) res.writeHead(417).end();
    return;
  }
  transaction.owesContinue = checksContinue.has(server);
  if (server.listenerCount('checkContinue') > 0) return void server.emit('checkContinue', req, res);
  if (transaction.owesContinue) res.writeContinue();
  server.emit('request', req, res);
}

/** `given` is the app's server, if it has one. Tracers hook into a server's `emit`, so any other app is lent one. */
export function adaptListener(listener: Listener, app: object, given: Server | undefined): [Handler, Clients] {
  checkNodeInternals();
  let result: unknown;
  const hear: Listener = (req, res) => (result = listener.call(app, req, res));
  const server = given ?? new Server(hear);
  const clients = new Clients(server);
  const prototypes = listener as { request?: unknown; response?: unknown };
  const Req = constructorFor<NodeRequest, Socket>(IncomingMessage, prototypes.request);
  const StreamReq = constructorFor<NodeRequest, Socket>(IncomingMessage, prototypes.request, noteAsking);
  const Res = constructorFor<NodeResponse, NodeRequest>(ServerResponse, prototypes.response);
  const taken = TAKEN as unknown as Reply;

  const handler: Handler = (request) => {
    const text = textOf(request);
    const exchange = exchangeOf(request);
    const known = clients.of(exchange, text);
    const client = known ?? clients.makeLone(text);
    const { socket } = client;
    // The app has closed the socket, and the loop has yet to hear.
    if (!socket.writable) {
      exchange.hangUp();
      return taken;
    }
    const { httpVersion } = request;
    const req = new (httpVersion === '2.0' ? StreamReq : Req)(socket as unknown as Socket);
    describeRequest(req, request, text, httpVersion);
    const res = new Res(req);
    // Not sooner, as `res` would take the minor version for that of HTTP/1.0.
    if (req.httpVersion === '2.0') [req.httpVersionMajor, req.httpVersionMinor] = [2, 0];
    if (starts.hasSubscribers || finishes.hasSubscribers) publish(req, res, server);
    const pieces = hasBody(request) ? piecesOf(request) : undefined;
    const transaction = new Transaction(exchange, client, !known, req, res, pieces);

    // Until the reply has begun, a failure goes the way of any handler's.
    const fail = (error: unknown): Reply => {
      if (transaction.giveUp()) throw error;
      report(request, error);
      return taken;
    };
    const expected = given && req.httpVersion !== '1.0' ? request.header('expect') : undefined;
    result = undefined;
    try {
      if (expected === undefined) server.emit('request', req, res);
      else emitExpecting(server, expected, transaction, req);
    } catch (error) {
      return fail(error);
    }
    const returned: unknown = result;
    return isThenable(returned) ? returned.then(() => taken, fail) : taken;
  };
  return [handler, clients];
}
