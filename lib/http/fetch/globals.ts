// The new globals share their prototypes with Node's, so `instanceof` holds for both kinds and subclasses are real.
import { noteFetched } from '../response.js';
import { LightResponse, TEXT_TYPE } from './response.js';
import { unwrap } from './saved-globals.js';
import { realFetch, RealRequest, RealResponse } from './stand-in.js';

function Request(...args: unknown[]): unknown {
  if (!new.target) return Reflect.apply(RealRequest, undefined, args);
  return Reflect.construct(RealRequest, unwrap(args), new.target);
}

function Response(body: unknown = null, init: ResponseInit | undefined = undefined): unknown {
  if (!new.target) return Reflect.apply(RealResponse, undefined, []);
  const light = new.target === Response && LightResponse.from(body, init, TEXT_TYPE);
  return light || Reflect.construct(RealResponse, [body, init], new.target);
}

function json(...args: [data: unknown, init?: ResponseInit]): unknown {
  const text = JSON.stringify(args[0]) as string | undefined;
  return (text !== undefined && LightResponse.from(text, args[1], 'application/json')) || RealResponse.json(...args);
}

function fetch(...args: unknown[]): unknown {
  return (Reflect.apply(realFetch, globalThis, unwrap(args)) as ReturnType<typeof realFetch>).then(noteFetched);
}

function replace(name: string, real: { prototype: object }, standIn: { prototype: unknown }): void {
  Object.setPrototypeOf(standIn, real);
  standIn.prototype = real.prototype;
  Object.defineProperty(real.prototype, 'constructor', { value: standIn });
  Reflect.set(globalThis, name, standIn);
}

export function replaceGlobals(): void {
  Object.assign(Response, { json });
  replace('Request', RealRequest, Request);
  replace('Response', RealResponse, Response);
  Reflect.set(globalThis, 'fetch', fetch);
}
