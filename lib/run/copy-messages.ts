// What the first copy and the others tell each other. None of it is on a request's path.
import type { Endpoint } from '../bridge/run.js';
import type { OldModules } from '../runtime/messages.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import type { LibraryMessage } from './libraries/link.js';
import type { ChannelSource } from './managed/port.js';
import type { Facts } from './once/facts.js';
import type { WatchSpec } from './watch.js';

/** Marks a process as a copy, and holds NODE_OPTIONS as the program is to see them. */
export const COPY_VARIABLE = 'PENTALOOP_COPY';

type Source = { inbox: number; block: number } | ChannelSource;

/** A server on which the first copy listens, as one other copy has to know it. */
export interface ServerTerms {
  key: string;
  address: Endpoint | undefined;
  /** Where a copy that takes its share of the traffic gets it: connections from the acceptor, or requests from a loop. */
  source?: Source;
  /** Of offloaded requests. An extra copy reads them, and any other writes. */
  queues: number[];
  /** How long the first copy took to get to it. */
  startMs: number;
}

export interface CopyStart {
  type: 'start';
  spec: WatchSpec;
  oldModules: OldModules | undefined;
  /** Whether the first copy has `process.send`. */
  hasParent: boolean;
}

export type ToCopy =
  | CopyStart
  | LibraryMessage
  /** After those that the program is to know as it starts comes `run`. */
  | { type: 'server'; terms: ServerTerms }
  | { type: 'facts'; facts: Partial<Facts> }
  | { type: 'run' }
  /** The first copy's server has begun to close, and has closed. */
  | { type: 'closing' | 'closed'; key: string }
  | { type: 'closeConnections'; key: string; idleOnly: boolean }
  /** It is no longer needed; the first copy has been told to end; the first copy exits. */
  | { type: 'retire' | 'signalled' | 'end' };

/** A copy serves that server; no longer takes its connections; has none left; and has started without it. */
export interface ServerNews {
  type: 'joined' | 'left' | 'drained' | 'lacks';
  key: string;
}

export type FromCopy = ServerNews | LibraryMessage | { type: 'longWait' } | { type: 'toParent'; json: string };

export function mapSource(source: Source, map: (fd: number) => number): Source {
  if ('inbox' in source) return { ...source, inbox: map(source.inbox) };
  const { memory, bell, rope } = source.channel;
  return { ...source, channel: { memory: map(memory), bell: map(bell), rope: map(rope) } };
}

/** Replaces each descriptor that a message names, always in the same order. One side sends them so, one takes them. */
export function mapDescriptors(message: ToCopy, map: (fd: number) => number): ToCopy {
  if (message.type === 'start') {
    const { counters, metrics } = message.spec;
    return { ...message, spec: { ...message.spec, counters: map(counters), metrics: metrics && map(metrics) } };
  }
  if (message.type !== 'server') return message;
  const { source, queues } = message.terms;
  const mapped = source && mapSource(source, map);
  return { ...message, terms: { ...message.terms, source: mapped, queues: queues.map((fd) => map(fd)) } };
}

/** Later calls for any free port are not part of a program's start, so the copies do not make them in step. */
const MOST_ANY_PORTS = 32;
let anyPorts = 0;
const anyPortKeys = new WeakMap<NodeServer, string>();

/**
 * Each copy makes the same calls to listen(), so what a call asks for names its server in all of them. Undefined for a
 * server that no other copy can be known to have.
 */
export function keyOf(server: NodeServer, [address, port, , , fd]: ListenArguments): string | undefined {
  // The first copy may be alone in listening again, and would then be out of step for good.
  if (anyPortKeys.has(server)) return anyPortKeys.get(server);
  const anyPort = !port && fd === undefined;
  if (anyPort && ++anyPorts > MOST_ANY_PORTS) return undefined;
  const key = JSON.stringify([address, port, fd, anyPort && anyPorts]);
  if (anyPort) anyPortKeys.set(server, key);
  return key;
}
