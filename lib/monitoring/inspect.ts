// What only the inspector can tell a thread of its own functions. The session is in-process, and answers at once.
import type { Debugger, Runtime, Session } from 'node:inspector';
import { newSession, postNow } from './evaluate.js';

export type Callable = (...args: never[]) => unknown;
export type Variables = Record<string, unknown>;

export interface Closure {
  scriptId: string;
  /** Where it begins. Both count from 0. */
  line: number;
  column: number;
  /** The present values of what it closes over, innermost first and without the globals. */
  scopes: Variables[];
}

const KEY = 'pentaloop.inspect';
const objectGroup = KEY;

/** Values pass between the protocol and this code through it. */
const slot: { value?: unknown } = {};
const urls = new Map<string, string>();
let session: Session | undefined;
let slotId: string | undefined;

const post = <Result>(method: string, params?: object): Result => postNow(session ?? connect(), method, params);

function connect(): Session {
  session = newSession();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => urls.set(params.scriptId, params.url));
  Reflect.set(globalThis, Symbol.for(KEY), slot);
  const expression = `globalThis[Symbol.for('${KEY}')]`;
  slotId = post<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression }).result.objectId;
  Reflect.deleteProperty(globalThis, Symbol.for(KEY));
  return session;
}

export const isInspecting = (): boolean => session !== undefined;

/** Whatever uses the inspector runs inside this. At its exit, Node would wait for a session that is still open. */
export function inspecting<Result>(work: () => Result): Result {
  if (session) return work();
  try {
    connect();
    return work();
  } finally {
    (session as Session | undefined)?.disconnect();
    session = slot.value = undefined;
  }
}

function onSlot(functionDeclaration: string, ...args: Runtime.CallArgument[]): Runtime.RemoteObject {
  const params = { objectId: slotId, functionDeclaration, arguments: args, objectGroup };
  return post<Runtime.CallFunctionOnReturnType>('Runtime.callFunctionOn', params).result;
}

function idOf(value: unknown): string | undefined {
  slot.value = value;
  return onSlot('function () { return this.value }').objectId;
}

function valueOf({ objectId, value }: Runtime.RemoteObject): unknown {
  if (objectId === undefined) return value;
  onSlot('function (value) { this.value = value }', { objectId });
  return slot.value;
}

function internalsOf(fn: Callable): Partial<Record<string, Runtime.RemoteObject>> {
  const params = { objectId: idOf(fn), ownProperties: true };
  const { internalProperties = [] } = post<Runtime.GetPropertiesReturnType>('Runtime.getProperties', params);
  return Object.fromEntries(internalProperties.map(({ name, value }) => [name, value]));
}

/** Undefined for a built-in function. One that `bind` has made is given as the function behind it, with its `this`. */
export function closureOf(fn: Callable): Closure | { target: Callable; self: unknown } | undefined {
  const internals = internalsOf(fn);
  const [target, self] = [internals['[[TargetFunction]]'], internals['[[BoundThis]]']];
  if (target) return { target: valueOf(target) as Callable, self: self && valueOf(self) };
  const [location, list] = [internals['[[FunctionLocation]]'], internals['[[Scopes]]']];
  if (!location || !list) return undefined;
  const { scriptId, lineNumber: line, columnNumber: column = 0 } = location.value as Debugger.Location;
  const scopes = Array.from(valueOf(list) as ArrayLike<{ object: Variables }>, ({ object }) => object).slice(0, -1);
  return { scriptId, line, column, scopes };
}

/** It walks the heap, after collecting its garbage. */
export function instancesOf(prototype: object): unknown[] {
  const params = { prototypeObjectId: idOf(prototype), objectGroup };
  return valueOf(post<Runtime.QueryObjectsReturnType>('Runtime.queryObjects', params).objects) as unknown[];
}

/** The first call takes some tens of milliseconds, in which V8 hashes every script. */
export function urlOf(scriptId: string): string {
  if (!urls.has(scriptId)) {
    post('Debugger.enable');
    post('Debugger.disable');
  }
  return urls.get(scriptId) ?? '';
}
