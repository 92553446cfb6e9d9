import { STATUS_CODES } from 'node:http';
import type { Inbound } from '../bridge/inbound.js';
import { BodyType, Flag, Kind } from '../bridge/layout.js';
import { statusOf } from '../errors.js';
import { watchOrigin } from '../runtime/request/cross-site.js';
import { urlIn } from '../runtime/request/head.js';
import { Request } from '../runtime/request/request.js';
import type { Body } from '../runtime/request/request-body.js';
import type { Executor } from '../runtime/executor.js';
import type { Link } from '../runtime/link.js';
import { server } from '../runtime/running-request.js';
import { isForward } from '../stages/forward.js';
import type { Stages, Task } from '../stages/stages.js';
import type { App, Forward } from '../types/app.js';
import { isChunk, isThenable } from '../values.js';
import type { Compressor } from './compressor.js';
import { Exchange, Switch } from './exchange.js';
import { type OnError, report } from './failure.js';
import type { FileSender } from './file-target.js';
import { OK, PREPARE, type Prepared, prepareReply, TAKEN, UPGRADE_REQUIRED } from './reply.js';
import type { Route, Router } from './router.js';
import { ReplyStream } from './stream.js';

/** Up to this size, an ASCII body comes out of the ring in the same string as its head. */
const MAX_TEXT_BYTES = 16 * 1024;

/** As in native/codec/path.h. */
const AMBIGUOUS_PATH = /[\\#]|\/\.\.?(?:\/|$)/;

/** A reply that has been checked already, in a form that can pass through a promise. */
class Checked {
  constructor(private readonly reply: Prepared) {}

  [PREPARE](): Prepared {
    return this.reply;
  }
}

/** For a request whose file, or whose hit in the cache, the loop sends once `before` has let it through. */
const GUARD_ONLY: Route = {
  answer: (() => new Switch((exchange) => exchange.leaveToLoop())) as Route['answer'],
  skipBefore: false,
};

function statusReply(status: number, headers?: Record<string, string>): object {
  return { status, headers, body: STATUS_CODES[status] };
}

/** Takes a request from its record to its reply: through `before`, a handler, stages and `error`. */
export class HttpService {
  /** Takes the place of a route, for a request that asks for a WebSocket. */
  upgrade: Route | undefined;
  private readonly link: Link;

  constructor(
    private readonly app: App,
    private readonly router: Router,
    private readonly stages: Stages,
    private readonly files: () => FileSender,
    private readonly executor: Executor,
    private readonly compressor?: Compressor,
  ) {
    this.link = executor.link;
    executor.on(Kind.Request, (record) => this.onRequest(record));
  }

  /** Runs a request that another worker has forwarded. */
  continueRequest(task: Task, exchange = this.open(task.slot, task.generation)): boolean {
    const { hops, packedHead, run } = task;
    exchange.hops = hops;
    const head = Request.unpack(packedHead, exchange);
    exchange.repeatable = head.method === 'GET';
    this.compressor?.bind(exchange, head);
    return this.stages.within({ job: exchange, head, hops }, () => this.attempt(exchange, head, () => run(head)));
  }

  private open(slot: number, generation: number): Exchange {
    return this.compressor?.open(this.link, slot, generation) ?? new Exchange(this.link, slot, generation);
  }

  private onRequest(record: Inbound): boolean {
    const { flags, sizeBytes, bodyAt } = record;
    const exchange = this.open(record.slot, record.generation);
    exchange.route = record.routeInRegistry;
    const asText = (flags & Flag.Ascii) !== 0 && sizeBytes - bodyAt <= MAX_TEXT_BYTES;
    const text = record.latin1(asText ? sizeBytes : bodyAt);
    let body: Body = '';
    if ((flags & Flag.Last) === 0) body = exchange.openBody();
    else if (sizeBytes > bodyAt) body = asText ? text.slice(bodyAt) : record.copy(bodyAt);
    const request = new Request(text, urlIn(record, text), bodyAt, flags, exchange, body);
    exchange.head = request;
    exchange.repeatable = (flags & Flag.Get) !== 0;
    this.compressor?.bind(exchange, request);
    record.release();
    this.link.stopwatch?.enter(exchange);
    // `before` may be what judges a WebSocket's Origin.
    if (flags & Flag.Upgrade) watchOrigin(request);
    const found =
      (flags & Flag.Upgrade && this.upgrade) || this.router.find(request, record.route, record.tableVersion);
    const route = flags & Flag.GuardOnly ? GUARD_ONLY : found;
    if (this.stages.none) {
      this.link.running = request;
      const pending = server.through
        ? server.through(request.method, request.path, () => this.start(exchange, request, route), 0, 0)
        : this.start(exchange, request, route);
      this.link.running = undefined;
      return pending;
    }
    return this.stages.within({ job: exchange, head: request, hops: 0 }, () => this.start(exchange, request, route));
  }

  // These return true if the request goes on in a promise.

  private start(exchange: Exchange, request: Request, route: Route | undefined): boolean {
    try {
      const { before } = this.app;
      if (!before || route?.skipBefore) {
        const answer = route?.answer;
        if (typeof answer === 'object') return this.send(exchange, request, answer, false);
        return this.respond(exchange, request, answer ? answer(request) : this.unrouted(request), false);
      }
      const proceed = (early: unknown): unknown => early ?? this.admitted(request, route?.answer);
      const early = before.call(this.app, request);
      return this.respond(exchange, request, isThenable(early) ? early.then(proceed) : proceed(early), false);
    } catch (error) {
      return this.fail(exchange, request, error, false);
    }
  }

  /** The reply to a request that `before` has let through. */
  private admitted(request: Request, answer: Route['answer'] | undefined): unknown {
    if (answer) return typeof answer === 'object' ? new Checked(answer) : answer(request);
    // A framework may resolve such a path, to one that `before` has not seen.
    const isForeign = this.app.fetch ?? this.app.listener;
    return isForeign && AMBIGUOUS_PATH.test(request.path) ? statusReply(400) : this.unrouted(request);
  }

  private unrouted(request: Request): unknown {
    if (this.app.http) return this.app.http(request);
    if (this.upgrade && this.router.empty) return UPGRADE_REQUIRED;
    const allowed = this.router.allowed(request);
    return allowed.length === 0 ? statusReply(404) : statusReply(405, { Allow: allowed.join(', ') });
  }

  /** `rescuing` says that the reply comes from `error`, which gets no second try. */
  private attempt(exchange: Exchange, head: Request, produce: () => unknown, rescuing = false): boolean {
    try {
      return this.respond(exchange, head, produce(), rescuing);
    } catch (error) {
      return this.fail(exchange, head, error, rescuing);
    }
  }

  private respond(exchange: Exchange, head: Request, reply: unknown, rescuing: boolean): boolean {
    if (typeof reply === 'string') {
      exchange.send(OK, BodyType.Text, reply);
      return false;
    }
    if (reply === TAKEN) return true;
    if (isForward(reply)) return this.forward(exchange, head, reply, rescuing);
    if (reply instanceof Switch) {
      reply.perform(exchange);
      return false;
    }
    if (!isThenable(reply)) return this.send(exchange, head, prepareReply(reply), rescuing);
    exchange.hold();
    reply.then(
      (value) => {
        this.link.beat();
        try {
          this.respond(exchange, head, value, rescuing);
        } catch (error) {
          this.fail(exchange, head, error, rescuing);
        }
        // Another thenable may call from any context. node:http's ticks have to come before its promises, which they do
        // not in a microtask.
        const isPlain = reply instanceof Promise && this.stages.none && !this.app.listener;
        if (isPlain && exchange.done) this.executor.goOnAfter(exchange);
      },
      (error) => this.fail(exchange, head, error, rescuing),
    );
    return true;
  }

  private send(exchange: Exchange, head: Request, reply: Prepared, rescuing: boolean): boolean {
    const { body, file } = reply;
    if (file) return this.files().send(exchange, head, reply.head, file, this.onFailure(exchange, head, rescuing));
    if (body === undefined && reply.head.length >= 0 && head.method === 'HEAD') {
      exchange.begin(reply.head, reply.type, reply.head.length);
      exchange.end();
      return false;
    }
    if (body === undefined || isChunk(body)) {
      exchange.send(reply.head, reply.type, body ?? '');
      return false;
    }
    const stream = new ReplyStream(exchange, reply, body, this.onFailure(exchange, head, rescuing));
    const { status } = reply.head;
    if (head.method === 'HEAD' || status === 204 || status === 304) stream.skip();
    else void stream.run(head.httpVersion === '1.1');
    return true;
  }

  private onFailure(exchange: Exchange, head: Request, rescuing: boolean): OnError {
    return (error, begun) => (begun ? report(head, error) : this.fail(exchange, head, error, rescuing));
  }

  private forward(exchange: Exchange, head: Request, next: Forward, rescuing: boolean): boolean {
    const hop = this.stages.prepare(next.stage, next.payload, ++exchange.hops, exchange);
    // What `error` forwards stays here, or its failure would come back to `error` in another worker.
    if (hop.index > 0 && !rescuing) {
      exchange.handOver(() => this.stages.forward(hop, exchange, head));
      return false;
    }
    if (exchange.gone) return this.respond(exchange, head, statusReply(400), true);
    const view = Request.unpack(Request.pack(head), exchange);
    return this.stages.within({ job: exchange, head: view, hops: hop.hops }, () =>
      this.attempt(exchange, view, () => this.stages.runHere(hop, view), rescuing),
    );
  }

  private fail(exchange: Exchange, head: Request, error: unknown, rescuing: boolean): boolean {
    const byDefault = (): object => {
      const status = exchange.abortion.explains(error) ? 400 : statusOf(error);
      if (status === 500) report(head, error);
      return statusReply(status, status === 503 ? { 'Retry-After': '1' } : undefined);
    };
    const { error: hook } = this.app;
    if (rescuing || !hook) return this.respond(exchange, head, byDefault(), true);
    const rescue = (): unknown => {
      const reply = hook.call(this.app, error as Error, head);
      return isThenable(reply) ? reply.then((value) => value ?? byDefault()) : (reply ?? byDefault());
    };
    return this.attempt(exchange, head, rescue, true);
  }
}
