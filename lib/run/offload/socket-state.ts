// Programs keep things on `req.socket` from one request of a connection to the next. Plain data goes along with a job,
// and what the handler changes comes back.
import { Socket } from 'node:net';
import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';

/** Serialized values by name. Undefined stands for one that has been deleted. */
export type SocketState = Map<string, Buffer | undefined>;

/** What node:net, node:http and node:tls put on a socket. */
const NODE_KEYS = new Set([
  ...Object.keys(new Socket()),
  ...['server', '_server', 'parser', '_paused', '_httpMessage', 'timeout', '_peername', '_sockname', 'resetAndClosing'],
  ...['encrypted', 'authorized', 'authorizationError', 'secureConnecting', '_secureEstablished', '_controlReleased'],
  ...['_tlsOptions', 'servername', 'alpnProtocol'],
]);
const PLAIN: unknown[] = [null, ...[Object, Array, Map, Set, Date, Buffer].map(({ prototype }) => prototype)];

/** A copy of an instance would have lost its methods. */
function isPlain(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function' && typeof value !== 'symbol';
  if (types.isProxy(value) || !PLAIN.includes(Object.getPrototypeOf(value))) return false;
  if (seen.has(value) || Buffer.isBuffer(value)) return true;
  seen.add(value);
  const members: unknown[] = value instanceof Map || value instanceof Set ? [...value] : Object.values(value);
  return members.every((member) => isPlain(member, seen));
}

export function readState(socket: Socket): SocketState {
  const state: SocketState = new Map();
  for (const name of Object.keys(socket)) {
    if (NODE_KEYS.has(name)) continue;
    const value: unknown = Reflect.get(socket, name);
    if (isPlain(value)) state.set(name, serialize(value));
  }
  return state;
}

export function applyState(socket: Socket, state: SocketState): void {
  for (const [name, value] of state) {
    if (value) Reflect.set(socket, name, deserialize(value));
    else Reflect.deleteProperty(socket, name);
  }
}

export function changesOf(before: SocketState, after: SocketState): SocketState {
  const changes: SocketState = new Map(
    [...after].filter(([name, value]) => !before.get(name)?.equals(value as Buffer)),
  );
  for (const name of before.keys()) if (!after.has(name)) changes.set(name, undefined);
  return changes;
}
