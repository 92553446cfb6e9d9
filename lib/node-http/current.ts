import type { IncomingMessage } from 'node:http';

/** For stall reports: the request whose listeners are running. */
export const current: {
  request: IncomingMessage | undefined;
  /** For routes.ts: the listeners have returned, and a reply is written. */
  routes?: { onCalled(): void; onReply(req: IncomingMessage): void };
} = { request: undefined };
