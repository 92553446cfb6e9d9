import type { IncomingMessage } from 'node:http';
import type { Through } from '../runtime/running-request.js';

/** For stall reports: the request whose listeners are running. */
export const current: {
  request: IncomingMessage | undefined;
  /** For routes.ts: the listeners have returned, and a reply is written. */
  routes?: { onCalled(): void; onReply(req: IncomingMessage): void };
  /** While the thread is profiled, each call of the listeners goes through this. */
  through: Through | undefined;
} = { request: undefined, through: undefined };
