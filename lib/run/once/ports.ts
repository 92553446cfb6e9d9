// The nth `listen()` or `bind()` at a place in the program ends in every copy as it did in the first.
import { Socket } from 'node:dgram';
import { errorMonitor } from 'node:events';
import { Server } from 'node:net';
import { resolve } from 'node:path';
import type { Endpoint } from '../../bridge/run.js';
import { symbolOf } from '../../node-http/node-internals.js';
import { type Callable, callers, intercept, siteOf } from './calls.js';
import { isStart } from './cause.js';
import { facts, note, type PortFact } from './facts.js';
import { noteStep } from './first-paths.js';

type UdpHandle = Record<string, Callable>;

/** They need a socket, which a copy opens only once it has something to send. */
const UDP_SETTINGS = [
  'recvStart',
  'setBroadcast',
  'setTTL',
  'setMulticastTTL',
  'setMulticastLoopback',
  'setMulticastInterface',
  'bufferSize',
];
const UDP_GROUPS = ['addMembership', 'dropMembership', 'addSourceSpecificMembership', 'dropSourceSpecificMembership'];

const counts = new Map<string, number>();
const listens = new WeakMap<object, string | undefined>();

/** Undefined for a call in a request, and for Node's own, as when a UDP socket sends without having been bound. */
function nameCall(): string | undefined {
  const frames = isStart() ? callers() : [];
  if (frames.length === 0 || frames[0].file === 'node:dgram') return undefined;
  const site = siteOf(frames);
  const count = (counts.get(site) ?? 0) + 1;
  counts.set(site, count);
  return `${site}#${count}`;
}

/** `onBind` stands in for the `bind` of a UDP socket's handle, once. */
function interceptPorts(onBind: (name: string, handle: UdpHandle, args: unknown[]) => unknown): void {
  intercept(
    Server.prototype,
    'listen',
    (call, args, server) => (listens.set(server as Server, nameCall()), call(...args)),
  );
  intercept(Socket.prototype, 'bind', (call, args, socket) => {
    const name = nameCall();
    const key = symbolOf(socket as Socket, 'state symbol');
    const handle = key && (socket as Record<symbol, { handle: UdpHandle | null }>)[key].handle;
    if (name && handle) {
      const { bind } = handle;
      handle.bind = (...given) => ((handle.bind = bind), onBind(name, handle, given));
    }
    return call(...args);
  });
}

export function recordBinds(): void {
  interceptPorts((name, handle, args) => {
    const errno = handle.bind(...args) as number;
    const address = {} as Endpoint;
    handle.getsockname(address);
    note('ports', name, errno ? { errno } : { address });
    return errno;
  });
}

/** After the first copy's attempt. Returns whether it was one of the start. */
export function recordListen(server: Server, key: string | undefined): boolean {
  const name = listens.get(server);
  if (name === undefined) return false;
  const address = server.listening ? server.address() : null;
  if (typeof address === 'string') noteStep(resolve(address), 'listen');
  if (server.listening)
    note('ports', name, { key, address: typeof address === 'object' ? (address as Endpoint) : undefined });
  else server.once(errorMonitor as never, ({ errno }: NodeJS.ErrnoException) => note('ports', name, { key, errno }));
  return true;
}

/** How the first copy's matching call ended. It may have asked for another port, as one that is picked at random. */
export function firstListen(server: Server, key: string | undefined): PortFact | undefined {
  const fact = facts.ports.get(listens.get(server) ?? '');
  const isOutOfStep = fact?.key !== key && [...facts.ports.values()].some((other) => other.key === key);
  return isOutOfStep ? undefined : fact;
}

function pretendBound(handle: UdpHandle, address: () => Endpoint): void {
  const real = Object.fromEntries([...UDP_SETTINGS, 'send', 'connect'].map((name) => [name, handle[name]]));
  const settings: [string, unknown[]][] = [];
  handle.getsockname = (into) => (Object.assign(into as object, address()), 0);
  for (const name of UDP_GROUPS) handle[name] = () => 0;
  for (const name of UDP_SETTINGS) handle[name] = (...args) => (settings.push([name, args]), 0);
  for (const name of ['send', 'connect']) {
    handle[name] = (...args) => {
      Object.assign(handle, real);
      // The first of them binds it to a free port, where the answers to this copy arrive.
      for (const [setting, given] of settings) handle[setting](...given);
      return handle[name](...args);
    };
  }
}

export function replayBinds(): void {
  interceptPorts((name, handle, args) => {
    const [address, port] = args as [string, number];
    const fact = facts.ports.get(name);
    if (fact?.errno) return fact.errno;
    if (!fact && !port) return handle.bind(...args);
    const askedFor: Endpoint = { address, port: Number(port), family: address.includes(':') ? 'IPv6' : 'IPv4' };
    pretendBound(handle, () => facts.ports.get(name)?.address ?? askedFor);
    return 0;
  });
}
