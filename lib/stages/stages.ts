import { AsyncLocalStorage } from 'node:async_hooks';
import type { Inbound } from '../bridge/inbound.js';
import { Fault, Kind } from '../bridge/layout.js';
import type { Address } from '../bridge/sender.js';
import { codedError } from '../errors.js';
import { type HasSignal, Request } from '../runtime/request/request.js';
import type { Executor } from '../runtime/executor.js';
import { clientGone, faultError } from '../runtime/faults.js';
import { LazySignal } from '../runtime/lazy-signal.js';
import type { Link } from '../runtime/link.js';
import type { StageSettings } from '../runtime/messages.js';
import { server } from '../runtime/running-request.js';
import type { Stage } from '../types/app.js';
import { isThenable } from '../values.js';
import { isForward, setCaller, unknownStage } from './forward.js';
import { asCall, Note, PIECE, RELAY, splitOrigin, Wants, withOrigin, wordOf } from './origin.js';
import { decode, detached, encode, encodeError, type Payload, PayloadType } from './payload.js';
import { stageSettings } from './settings.js';
import { ParcelReader, sendParcel } from './wire.js';

/** The work that a piece of the app's code is doing. `call` finds it without being told. */
export interface Scope {
  job: StageJob & HasSignal & { readonly gone: boolean; readonly done?: boolean };
  head: Request;
  /** Stages passed so far. */
  hops: number;
}

/** A job, as far as stages need to know it. */
interface StageJob extends Address {
  /** On a node: whose work it is. See origin.ts. */
  readonly origin?: string;
}

/** A checked step to a stage. */
interface Hop {
  stage: string;
  /** The loop's number for the stage, or 0 if it runs in place. */
  index: number;
  payload: Payload;
  hops: number;
}

/** A request that has been forwarded to this worker. */
export interface Task extends Address {
  origin: string;
  packedHead: string;
  hops: number;
  run(this: void, head: Request): unknown;
}

interface PendingCall {
  stage: string;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

// Only apps with stages enter it, since on Node 20 it slows every promise of the thread.
const scopes = new AsyncLocalStorage<{ stages: Stages; scope: Scope }>();

const inScope = <Result>(store: { stages: Stages; scope: Scope }, body: () => Result): Result =>
  scopes.run(store, body);

/** The request that the running code works for. Only an app with stages knows. */
export const currentHead = (): Request | undefined => scopes.getStore()?.scope.head;

function noRequest(peer?: string): Scope {
  const job = { slot: 0, generation: 0, gone: false, signal: new AbortController().signal };
  return { job, head: Request.blank(job, peer), hops: 0 };
}

/** An app's stages in one worker. A stage that has workers of its own is reached through the loop; others run here. */
export class Stages {
  readonly settings: Record<string, StageSettings>;
  readonly none: boolean;
  private indices = new Map<string, number>();
  /** The loop's number for the relay of a node. 0 on any other server. */
  private relay = 0;
  private readonly calls = new Map<number, PendingCall>();
  private link!: Link;

  constructor(
    private readonly stages: Record<string, Stage>,
    private readonly limits: { hops: number; bodyBytes: number },
    /** The stage that this worker is for. */
    private readonly own: string | undefined,
  ) {
    this.settings = stageSettings(stages);
    this.none = Object.keys(stages).length === 0;
    if (this.none) return;
    setCaller((stage, payload) => {
      const current = scopes.getStore();
      return (current?.stages ?? this).call(stage, payload, current?.scope ?? noRequest());
    });
  }

  setRemote(indices: Record<string, number>): void {
    this.indices = new Map(Object.entries(indices));
    this.relay = this.indices.get(RELAY) ?? 0;
  }

  receiveFrom(executor: Executor, continueRequest: (task: Task) => boolean): void {
    this.link = executor.link;
    const reader = new ParcelReader();
    executor.on(Kind.Part, (record) => {
      reader.onPart(record);
      return false;
    });
    executor.on(Kind.Result, (record) => this.onResult(record, reader));
    executor.on(Kind.Task, (record) => {
      const { slot, generation, isCall } = record;
      const parcel = reader.read(record);
      const hop = { stage: this.own as string, index: 0, payload: parcel, hops: parcel.hops };
      const { origin, packedHead } =
        this.relay > 0 ? splitOrigin(parcel.packedHead) : { origin: '', packedHead: parcel.packedHead };
      const task = {
        slot,
        generation,
        origin,
        packedHead,
        hops: hop.hops,
        run: (head: Request) => this.runHere(hop, head),
      };
      return isCall && !origin.startsWith(Wants.Reply) ? this.answerCall(task) : continueRequest(task);
    });
  }

  within<Result>(scope: Scope, body: () => Result): Result {
    if (this.none) return body();
    const { head, job } = scope;
    if (server.through)
      return server.through(head.method, head.path, inScope<Result>, { stages: this, scope }, body, job);
    return scopes.run({ stages: this, scope }, body);
  }

  outsideRequests<Result>(body: () => Result, peer?: string): Result {
    return this.none ? body() : this.within(noRequest(peer), body);
  }

  /** `hops` counts this one. */
  prepare(stage: string, value: unknown, hops: number, job: StageJob): Hop {
    if (!Object.hasOwn(this.stages, stage)) throw unknownStage(stage, Object.keys(this.stages));
    if (hops > this.limits.hops) {
      throw codedError('ERR_HOP_LIMIT', `Stage "${stage}" would be hop ${hops}, past limits.hops. Is there a cycle?`);
    }
    // A node leaves the stages that it does not run to the front, unless the work is no front's, as in a timer.
    const index = this.indices.get(stage) ?? (job.origin ? this.relay : 0);
    const payload = encode(value, stage, 'payload', this.limits.bodyBytes);
    return { stage, index, payload: index === 0 ? detached(payload) : payload, hops };
  }

  runHere({ stage, payload }: Hop, head: Request): unknown {
    return this.stages[stage].handle(decode(payload), head);
  }

  forward(hop: Hop, job: StageJob, head: Request): void {
    if (hop.index !== this.relay || !job.origin?.startsWith(Wants.Reply))
      return this.send(Kind.Forward, hop, job, head, 0);
    // The request is still a job of the front's, which moves it on by itself.
    const parcel = { ...hop.payload, packedHead: Note.Onward + wordOf(hop.stage), hops: hop.hops };
    sendParcel(this.link.out, Kind.Result, job, 0, 0, parcel);
  }

  /** On a node: gives the front more of a reply. Resolves once it wants the next piece. */
  sendPiece(job: StageJob, replyHead: string, data: Uint8Array): Promise<unknown> {
    const token = this.link.newToken();
    const packedHead = withOrigin(job.origin ?? '', PIECE, replyHead);
    sendParcel(this.link.out, Kind.Call, job, this.relay, token, {
      type: PayloadType.Bytes,
      data,
      packedHead,
      hops: 0,
    });
    return new Promise((resolve, reject) => this.calls.set(token, { stage: RELAY, resolve, reject }));
  }

  async call(stage: string, value: unknown, { job, head, hops }: Scope): Promise<unknown> {
    let hop = this.prepare(stage, value, hops + 1, job);
    // What is called once the work is over does not depend on its client. The loop sees it the same way.
    if (hop.index === 0 && job.done) job = noRequest().job;
    while (hop.index === 0) {
      if (job.gone) throw faultError(Fault.ClientGone, hop.stage);
      const view = Request.unpack(Request.pack(head), job);
      let result: Payload;
      try {
        const here = hop;
        const returned = await this.within({ job, head: view, hops: hop.hops }, () => this.runHere(here, view));
        if (isForward(returned)) {
          hop = this.prepare(returned.stage, returned.payload, hop.hops + 1, job);
          continue;
        }
        result = detached(encode(returned, hop.stage, 'result', this.limits.bodyBytes));
      } catch (error) {
        result = encodeError(error);
      }
      return decode(result);
    }
    const token = this.link.newToken();
    this.send(Kind.Call, hop, job, head, token);
    return new Promise((resolve, reject) => this.calls.set(token, { stage, resolve, reject }));
  }

  private send(kind: number, { stage, index, payload, hops }: Hop, job: StageJob, head: Request, token: number): void {
    let packedHead = Request.pack(head);
    if (this.relay > 0) {
      const { origin = '' } = job;
      packedHead = withOrigin(kind === Kind.Call ? asCall(origin) : origin, wordOf(stage), packedHead);
    }
    const parcel = { type: payload.type, data: payload.data, packedHead, hops };
    sendParcel(this.link.out, kind, job, index, token, parcel);
  }

  private onResult(record: Inbound, reader: ParcelReader): boolean {
    const { token, fault } = record;
    const parcel = reader.read(record);
    const call = this.calls.get(token) as PendingCall;
    this.calls.delete(token);
    try {
      if (fault !== Fault.None) throw faultError(fault, call.stage);
      call.resolve(decode(parcel));
    } catch (error) {
      call.reject(error);
    }
    return true;
  }

  /** Runs this worker's stage for a `call` that was made in another. */
  private answerCall({ slot, generation, origin, packedHead, hops, run }: Task): boolean {
    const { link } = this;
    const abortion = new LazySignal();
    const job = {
      slot,
      generation,
      origin,
      gone: false,
      get signal(): AbortSignal {
        return abortion.signal;
      },
      onAbort(certain: boolean): void {
        job.gone ||= certain;
        abortion.abort(clientGone);
      },
    };
    const head = Request.unpack(packedHead, job);
    const reply = ({ type, data }: Payload): void => {
      link.forget(job);
      sendParcel(link.out, Kind.Result, job, 0, 0, { type, data, packedHead: '', hops: 0 });
    };
    const fail = (error: unknown): void => reply(encodeError(error));
    const conclude = (result: unknown): void => {
      if (!isForward(result)) return reply(encode(result, this.own as string, 'result', this.limits.bodyBytes));
      const hop = this.prepare(result.stage, result.payload, hops + 1, job);
      if (hop.index === 0) return wait(this.call(result.stage, result.payload, { job, head, hops }));
      link.forget(job);
      this.forward(hop, job, head);
    };
    const wait = (promise: PromiseLike<unknown>): void => {
      link.hold(job);
      void promise.then(conclude).then(undefined, fail);
    };
    try {
      const result = this.within({ job, head, hops }, () => run(head));
      if (isThenable(result)) wait(result);
      else conclude(result);
      return isThenable(result);
    } catch (error) {
      fail(error);
      return false;
    }
  }
}
