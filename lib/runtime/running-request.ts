// Which request the thread works for now, in whichever callback or after whichever `await`. That takes an async hook,
// which slows every promise of the thread, so requests are followed only while somebody asks for it.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import { setTimeout } from '../timers.js';
import { enableOwnHook } from './async-context.js';

export interface Followed {
  /** Its route's number in the registry, or -1. */
  readonly route: number;
  readonly done: boolean;
}

/** Hears that the thread turns from one request to another. Undefined stands for work outside requests. */
export type OnSwitch = (from: Followed | undefined, to: Followed | undefined) => void;

/** Makes a call for a request. `job` is given for a stage's, which is not entered otherwise. */
export type Through = <First, Second, Result>(
  method: string,
  url: string,
  call: (first: First, second: Second) => Result,
  first: First,
  second: Second,
  job?: { readonly done?: boolean },
) => Result;

const OWNER = Symbol('pentaloop.request');
/** A pool lends a connection to one request after another, so its callbacks are not those of the one that opened it. */
const SHARED = new Set([
  ...['TCPWRAP', 'TCPSERVERWRAP', 'TLSWRAP', 'PIPEWRAP', 'PIPESERVERWRAP', 'UDPWRAP'],
  ...['HTTP2SESSION', 'HTTPINCOMINGMESSAGE', 'MESSAGEPORT', 'WORKER'],
]);

type Resource = { [OWNER]?: Followed; _repeat?: unknown };

const followers = new Set<{ onSwitch?: OnSwitch }>();
const outer: (Followed | undefined)[] = [];
let running: Followed | undefined;
/** The same, if it was under way as the callback began. What it starts there is its own. */
let live: Followed | undefined;
/** See `claimCallback`. */
let claimant: Followed | undefined;

/** Set by what serves the thread's requests. `onFollow` is for one that calls `enter` only when it has to. */
export const server: {
  following: boolean;
  onSwitch?: OnSwitch;
  onFollow?(on: boolean): void;
  /** While the thread is profiled, each call of a handler goes through this. */
  through: Through | undefined;
} = { following: false, through: undefined };

function switchTo(next: Followed | undefined): void {
  const previous = running;
  if (next === previous) return;
  running = next;
  live = next?.done ? undefined : next;
  server.onSwitch?.(previous, next);
  for (const { onSwitch } of followers) onSwitch?.(previous, next);
}

const hook = createHook({
  // A loop that a request has started stops being its work once it is answered.
  init(_id, type, _trigger, resource: Resource) {
    // A stall's sample may get here, so no regular expression runs: see monitoring/regexps.ts.
    if (live && !SHARED.has(type)) resource[OWNER] = live;
  },
  before() {
    const resource = executionAsyncResource() as Resource;
    // A scope that a request's call enters, such as that of its connection, goes on working for it.
    const owner = resource[OWNER] ?? (resource instanceof Promise ? claimant : outer.length > 0 ? running : undefined);
    enter(resource._repeat && owner?.done ? undefined : owner);
  },
  after: leave,
});

/** Undefined outside requests, and for one that began before they were followed. */
export const runningRequest = (): Followed | undefined => running;

/** These two go around each call of the app for a request. */
export function enter(request: Followed | undefined): void {
  if (followers.size === 0) return;
  outer.push(running);
  switchTo(request);
}

export function leave(): void {
  if (followers.size > 0) switchTo(outer.pop());
}

/** Takes the rest of the present callback, with its microtasks, for the work of `request`. Then it calls `after`. */
export function claimCallback(request: Followed, after: () => void): void {
  // The callback began before the hook was on, so no hook may tell of its end.
  process.nextTick(() => {
    claimant = undefined;
    outer.fill(undefined);
    switchTo(undefined);
    after();
  });
  switchTo((claimant = request));
}

let counting = 0;

/** Has requests counted by route where they are not anyway, until the function that it returns is called, once. */
export function countRequests(): () => void {
  if (counting++ === 0) server.onFollow?.(true);
  return () => void (--counting === 0 && server.onFollow?.(false));
}

/** Until the function that it returns is called. */
export function followRequests(onSwitch?: OnSwitch): () => void {
  const follower = { onSwitch };
  if (followers.add(follower).size === 1) {
    enableOwnHook(hook);
    server.following = true;
  }
  const stopCounting = countRequests();
  return () => {
    if (!followers.delete(follower)) return;
    stopCounting();
    if (followers.size > 0) return;
    hook.disable();
    server.following = false;
    outer.length = 0;
    running = live = undefined;
  };
}

/** Follows requests for a while after the thread was held in a callback. */
export class FollowUp {
  private timer: NodeJS.Timeout | undefined;
  private fruitful = false;
  private restsUntil = 0;

  constructor(private readonly periodMs = 60_000) {}

  /** `byRequest` says that a request is known to have held it. A job that stalls every minute must not keep this on. */
  onHeld(byRequest: boolean): void {
    this.fruitful ||= byRequest;
    if (this.timer && byRequest) this.timer.refresh();
    if (this.timer || (!byRequest && process.uptime() * 1000 < this.restsUntil)) return;
    const stop = followRequests();
    this.timer = setTimeout(() => {
      stop();
      this.restsUntil = this.fruitful ? 0 : process.uptime() * 1000 + 5 * this.periodMs;
      this.fruitful = false;
      this.timer = undefined;
    }, this.periodMs).unref();
  }
}

export const followUp = new FollowUp();
