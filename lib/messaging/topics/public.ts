// The public side of topics. An app may have its own copy of this package, so both functions find the thread's hub
// by a symbol that every copy shares.
import { codedError } from '../../errors.js';

const HUB = Symbol.for('pentaloop.hub');

interface SubscribeOptions {
  /** Ends the iteration, without an error. Default: the end of the reply whose body begins to read it, if one does. */
  signal?: AbortSignal;
}

/** What every copy of the package may count on. */
export interface Topics {
  publish(topic: string, data: string | Uint8Array): void;
  subscribe(topic: string, options: SubscribeOptions): AsyncIterableIterator<string | Buffer>;
}

const shared = globalThis as { [HUB]?: Topics };

function topics(): Topics {
  const hub = shared[HUB];
  if (hub) return hub;
  throw codedError('ERR_NO_APP', "Topics belong to a server's app, and none runs on this thread");
}

/** Sends a message to the topic's subscribers in all workers. It never waits, and copies the data at once. */
export function publish(topic: string, data: string | Uint8Array): void {
  topics().publish(topic, data);
}

/**
 * Yields what is published from this call on: a string as a string, and bytes as a Buffer. A reader that falls too
 * far behind gets ERR_SLOW_SUBSCRIBER in place of a gap.
 */
export function subscribe(topic: string, options: SubscribeOptions = {}): AsyncIterableIterator<string | Buffer> {
  return topics().subscribe(topic, options);
}

export function setTopics(hub: Topics | undefined): void {
  shared[HUB] = hub;
}
