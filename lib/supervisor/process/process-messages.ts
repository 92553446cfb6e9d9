// What passes between process-runner.ts and a worker process.
import type { Ahead, Descriptors, ToWorker, WorkerSpec } from '../../runtime/messages.js';

/** Its watcher's socket, after those of every child. */
export const WATCHER_IPC_FD = 5;

export type ToProcess = ToWorker | { type: 'spawn'; spec: WorkerSpec } | { type: 'ahead'; ahead: Ahead };

function mapValues<Values extends object>(values: Values, map: (fd: number) => number): Values {
  return Object.fromEntries(Object.entries(values).map(([name, fd]) => [name, map(fd as number)])) as Values;
}

/** Replaces each descriptor that a message names, always in the same order. One side sends them so, one takes them. */
export function mapDescriptors(message: ToProcess, map: (fd: number) => number): ToProcess {
  if (message.type === 'start') return { ...message, listeners: message.listeners.map(map) };
  if (message.type === 'join') return { ...message, channel: mapValues(message.channel, map) };
  if (message.type !== 'spawn') return message;
  const { counters, inbox, channel, named } = message.spec.descriptors;
  const descriptors: Descriptors = {
    counters: map(counters),
    inbox: inbox < 0 ? inbox : map(inbox),
    channel: channel && mapValues(channel, map),
    named: mapValues(named, map),
  };
  return { ...message, spec: { ...message.spec, descriptors } };
}
