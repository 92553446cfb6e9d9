import { Fault, Flag, Kind } from '../bridge/layout.js';
import { Request } from '../runtime/request/request.js';
import { clientGone } from '../runtime/faults.js';
import { LazySignal } from '../runtime/lazy-signal.js';
import type { Link } from '../runtime/link.js';
import type { Scope, Stages } from '../stages/stages.js';
import { isThenable } from '../values.js';

/** One of a connection's jobs. */
export interface ConnectionEvent {
  kind: number;
  slot: number;
  generation: number;
}

/** Whether a handler's failure is no fault of the app, and so is not reported. */
export function isQuiet(error: unknown): boolean {
  const code = (error as { code?: unknown } | undefined)?.code;
  return code === 'ERR_CLIENT_GONE' || code === 'ERR_STAGE_OVERLOADED';
}

/** Runs the events of a TCP connection or a WebSocket, each after the one before it has finished. */
export abstract class Sequence<Event extends ConnectionEvent> {
  /** The first is the one in hand. The loop bounds their number. */
  protected readonly events: Event[] = [];
  /** Nothing is left to do for the event in hand. */
  protected spent = false;
  protected closeCalled = false;
  private busy = false;
  private readonly abortion = new LazySignal();
  private gone = false;
  private refusedIn: Event | undefined;

  constructor(
    private readonly link: Link,
    private readonly stages: Stages,
    protected readonly peer: string,
  ) {}

  /** Calls at most one handler, and sets `spent` unless the event needs another turn. */
  protected abstract dispatch(event: Event, scope: Scope | undefined): unknown;
  protected abstract fail(error: unknown): void;
  /** While this is false, `pump` waits to be called again. */
  protected abstract mayProceed(): boolean;
  /** The event has left the queue. Returns flags for its Finish. */
  protected abstract onFinished(event: Event): number;

  /** The Close has arrived, and waits for its turn. */
  protected abstract onClosed(close: Event): void;
  /** Whether the app has been told to wait for a drain. */
  protected abstract owesDrain(): boolean;
  /** Calls `close` ahead of its turn. */
  protected abstract closeEarly(close: Event): unknown;

  /** Returns true if a handler is being awaited. */
  push(event: Event): boolean {
    this.events.push(event);
    if (event.kind === Kind.Close) {
      this.onClosed(event);
      this.releaseWaiter();
    }
    this.pump();
    return this.busy;
  }

  /** Whether a send has found the connection closed during the event in hand. */
  private get refused(): boolean {
    return this.refusedIn !== undefined && this.refusedIn === this.events[0];
  }

  /** The false that such a send returns reads as "wait for `drain`". */
  protected noteRefusal(): void {
    if (!this.busy || this.refused) return;
    this.refusedIn = this.events[0];
    // The handler has yet to begin its wait, or to return.
    setImmediate(() => this.releaseWaiter());
  }

  /** Tells the stages that work for this connection. */
  protected abort(fault: number): void {
    this.gone = fault !== Fault.None;
    this.abortion.abort(clientGone);
  }

  protected pump(): void {
    const { events, link } = this;
    if (this.busy) return;
    this.busy = true;
    while (events.length > 0 && this.mayProceed()) {
      const event = events[0];
      if (this.spent) {
        events.shift();
        this.spent = false;
        link.out.signal(event, Kind.Finish | Flag.Done | this.onFinished(event));
        continue;
      }
      const pending = this.step(event);
      if (!pending) continue;
      return void pending.then(() => {
        link.beat();
        this.busy = false;
        this.pump();
      });
    }
    this.busy = false;
  }

  /**
   * Returns a promise, which never rejects, if the handler has to be awaited. The caller may be another client's
   * handler, which has resumed or closed this connection.
   */
  protected guard(handler: () => unknown): PromiseLike<unknown> | undefined {
    try {
      const result = this.link.contexts.run(handler, undefined);
      return isThenable(result) ? result.then(undefined, (error) => this.fail(error)) : undefined;
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  /** For `close`, whose calls to stages are not dropped with the work for a client that has gone. */
  protected afterClient(handler: () => unknown): unknown {
    return this.stages.outsideRequests(handler, this.peer);
  }

  protected scopeOf(event: Event): Scope {
    const { slot, generation } = event;
    const { abortion, events } = this;
    const isGone = (): boolean => this.gone;
    const job = {
      slot,
      generation,
      get done(): boolean {
        return events[0] !== event;
      },
      get gone(): boolean {
        return isGone();
      },
      get signal(): AbortSignal {
        return abortion.signal;
      },
    };
    return { job, head: Request.blank(job, this.peer), hops: 0 };
  }

  // A handler may be waiting for a drain that will never come, and for `close` to tell it.
  private releaseWaiter(): void {
    const last = this.events.at(-1);
    if (last?.kind !== Kind.Close || !this.busy || !(this.owesDrain() || this.refused)) return;
    void this.guard(() => this.closeEarly(last));
  }

  private step(event: Event): PromiseLike<unknown> | undefined {
    const { stages } = this;
    if (stages.none) return this.guard(() => this.dispatch(event, undefined));
    const scope = this.scopeOf(event);
    return this.guard(() => stages.within(scope, () => this.dispatch(event, scope)));
  }
}
