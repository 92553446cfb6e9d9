import { AsyncLocalStorage } from 'node:async_hooks';
import type { Inbound } from '../bridge/inbound.js';
import { Fault, Kind } from '../bridge/layout.js';
import { codedError } from '../errors.js';
import { type HasSignal, Request } from '../request/request.js';
import type { Executor } from '../runtime/executor.js';
import type { Address } from '../bridge/sender.js';
import { clientGone, faultError } from '../runtime/faults.js';
import { LazySignal } from '../runtime/lazy-signal.js';
import type { Link } from '../runtime/link.js';
import type { StageSettings } from '../runtime/messages.js';
import type { Stage } from '../types/app.js';
import { isThenable } from '../values.js';
import { isForward, setCaller, unknownStage } from './forward.js';
import { decode, detached, encode, encodeError, type Payload } from './payload.js';
import { stageSettings } from './settings.js';
import { ParcelReader, sendParcel } from './wire.js';

/** The work that a piece of the app's code is doing. `call` finds it without being told. */
export interface Scope {
  job: Address & HasSignal & { readonly gone: boolean; readonly done?: boolean };
  head: Request;
  /** Stages passed so far. */
  hops: number;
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
      const task = { slot, generation, ...parcel, run: (head: Request) => this.runHere(hop, head) };
      return isCall ? this.answerCall(task) : continueRequest(task);
    });
  }

  within<Result>(scope: Scope, body: () => Result): Result {
    return this.none ? body() : scopes.run({ stages: this, scope }, body);
  }

  outsideRequests<Result>(body: () => Result, peer?: string): Result {
    return this.none ? body() : this.within(noRequest(peer), body);
  }

  /** `hops` counts this one. */
  prepare(stage: string, value: unknown, hops: number): Hop {
    if (!Object.hasOwn(this.stages, stage)) throw unknownStage(stage, Object.keys(this.stages));
    if (hops > this.limits.hops) {
      throw codedError('ERR_HOP_LIMIT', `Stage "${stage}" would be hop ${hops}, past limits.hops. Is there a cycle?`);
    }
    const index = this.indices.get(stage) ?? 0;
    const payload = encode(value, stage, 'payload', this.limits.bodyBytes);
    return { stage, index, payload: index === 0 ? detached(payload) : payload, hops };
  }

  runHere({ stage, payload }: Hop, head: Request): unknown {
    return this.stages[stage].handle(decode(payload), head);
  }

  forward(hop: Hop, job: Address, head: Request): void {
    this.send(Kind.Forward, hop, job, head, 0);
  }

  async call(stage: string, value: unknown, { job, head, hops }: Scope): Promise<unknown> {
    let hop = this.prepare(stage, value, hops + 1);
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
          hop = this.prepare(returned.stage, returned.payload, hop.hops + 1);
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

  private send(kind: number, { index, payload, hops }: Hop, job: Address, head: Request, token: number): void {
    const parcel = { type: payload.type, data: payload.data, packedHead: Request.pack(head), hops };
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
  private answerCall({ slot, generation, packedHead, hops, run }: Task): boolean {
    const { link } = this;
    const abortion = new LazySignal();
    const job = {
      slot,
      generation,
      gone: false,
      get signal(): AbortSignal {
        return abortion.signal;
      },
      onAbort(): void {
        job.gone = true;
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
      const hop = this.prepare(result.stage, result.payload, hops + 1);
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
