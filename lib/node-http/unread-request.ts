// Once a request is answered, node:http reads what is left of it. For one that has no body and no listeners, that takes
// four ticks and tells nobody anything. Here it is put off until those ticks would be over. If nobody listens even
// then, the stream is simply set to the state that it would have reached.
import { EventEmitter } from 'node:events';
import { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import type { NodeSocket } from './node-internals.js';
import { shortcuts } from './shortcut-counts.js';

const ENDED = ['flowing', 'endEmitted', 'destroyed', 'closed', 'closeEmitted'] as const;

export interface Unread extends IncomingMessage {
  _dumped: boolean;
  _eventsCount: number;
  _readableState: Record<(typeof ENDED)[number], boolean | null> & { length: number; ended: boolean; sync: boolean };
  _dump(): void;
}

const prototype = IncomingMessage.prototype as Unread;
const { _dump: nodeDump, _destroy: nodeDestroy } = prototype;
const { emit: nodeEmit } = EventEmitter.prototype;
const { destroy: streamDestroy, resume: nodeResume } = Readable.prototype;
const settled = Promise.resolve();
let isOurs: (socket: unknown) => boolean;

const isUnobserved = (req: Unread): boolean =>
  req._eventsCount === 0 &&
  req.emit === nodeEmit &&
  req.resume === nodeResume &&
  req.destroy === streamDestroy &&
  req._destroy === nodeDestroy &&
  !req.destroyed;

function settle(req: Unread): void {
  const state = req._readableState;
  // The program reads it itself.
  if (state.flowing) return;
  // One that it has paused meanwhile ends all the same.
  if (!isUnobserved(req)) return void (state.flowing === null ? req.resume() : req.read(0));
  state.flowing ??= true;
  shortcuts.ends++;
  state.endEmitted = state.destroyed = state.closed = state.closeEmitted = true;
}

/** A listener of the response would run among those ticks. Node has one of its own for `finish`. */
function isFollowed({ socket }: Unread): boolean {
  const res = (socket as NodeSocket)._httpMessage;
  return !res || res.listenerCount('close') > 0 || res.listenerCount('finish') > 1;
}

function dump(this: Unread): void {
  const state = this._readableState;
  const isEmpty = this.complete && state.ended && state.length === 0 && state.flowing === null;
  if (this._dumped || !isEmpty || !isOurs(this.socket) || !isUnobserved(this) || isFollowed(this))
    return nodeDump.call(this);
  this._dumped = true;
  void settled.then(() => settle(this));
}

/** Just before the end of a request without a body. A stream that is `sync` takes a tick to say that it is readable. */
export function expectNoReader(request: IncomingMessage | null): void {
  const req = request as Unread | null;
  if (req?._readableState.flowing === null && isUnobserved(req)) req._readableState.sync = false;
}

/** Whether this version of Node lets a stream's state be set, and reads it as it is meant here. */
function works(): boolean {
  const req = new IncomingMessage(undefined as never) as Unread;
  if (typeof nodeDump !== 'function' || req._eventsCount !== 0 || req._readableState.flowing !== null) return false;
  if (!ENDED.every((name) => Reflect.set(req._readableState, name, true))) return false;
  return req.readableEnded && req.closed && req.destroyed && req.readableFlowing === true && !req.readable;
}

/** A program that replaces the method later calls this one, and one that has done so already keeps its own. */
export function endUnreadRequestsCheaply(ours: typeof isOurs): void {
  isOurs = ours;
  if (nodeDump?.name === '_dump' && works()) prototype._dump = dump;
}
