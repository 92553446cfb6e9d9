import { codedError } from '../errors.js';
import type { App } from '../types/app.js';
import { describe, isObject, unknownKey } from '../values.js';

type Test = (value: unknown) => boolean;

const FUNCTIONS = ['init', 'dispose', 'before', 'http', 'error', 'fetch', 'listener'];
const OBJECTS = ['routes', 'stages', 'tcp', 'websocket', 'schedule'];
const OTHERS = [...OBJECTS, 'replaceGlobals'];
export const MEMBERS = [...FUNCTIONS, ...OTHERS];
/** Each answers whatever no route has matched. */
const HANDLERS = ['http', 'fetch', 'listener'];

export function invalidApp(message: string, cause?: unknown): Error {
  return codedError('ERR_INVALID_APP', message, cause === undefined ? undefined : { cause });
}

function checkKind(object: object, where: string, names: string[], kind: string, is: Test): void {
  for (const name of names) {
    const value = (object as Record<string, unknown>)[name];
    if (value === undefined || is(value)) continue;
    throw invalidApp(`The app's ${where}${name} must be ${kind}, not ${describe(value)}`);
  }
}

/** Checks the members of one of an app's objects. `where` is its name with a dot, or empty for the app itself. */
export function checkMembers(object: object, where: string, functions: string[], others: string[]): void {
  const unknown = unknownKey(object, [...functions, ...others], where);
  if (unknown) throw invalidApp(`The app has an unknown member ${unknown}`);
  checkKind(object, where, functions, 'a function', (value) => typeof value === 'function');
}

function checkWebSocket(handlers: Record<string, unknown>): void {
  checkMembers(handlers, 'websocket.', ['upgrade', 'open', 'message', 'drain', 'close'], []);
  if (!handlers.message) throw invalidApp("The app's websocket.message is missing");
}

/** Checks an app's outline. Its routes, stages and framing are checked as they are prepared. */
export function checkApp(value: unknown): App {
  if (!isObject(value)) throw invalidApp(`An app is an object, not ${describe(value)}`);
  checkMembers(value, '', FUNCTIONS, OTHERS);
  const given = HANDLERS.filter((name) => value[name] !== undefined);
  if (given.length > 1) throw invalidApp(`An app has one of ${HANDLERS.join(', ')}, not ${given.join(' and ')}`);
  checkKind(value, '', ['replaceGlobals'], 'true or false', (member) => typeof member === 'boolean');
  checkKind(value, '', OBJECTS, 'an object', isObject);
  const http = [...HANDLERS, 'routes', 'before', 'websocket'].find((name) => value[name] !== undefined);
  if (value.tcp && http) throw invalidApp(`An app serves HTTP or TCP, but this one has both tcp and ${http}`);
  if (!value.tcp && !http)
    throw invalidApp('The app serves nothing: it needs http, fetch, listener, routes, websocket or tcp');
  if (isObject(value.websocket)) checkWebSocket(value.websocket);
  return value as App;
}
