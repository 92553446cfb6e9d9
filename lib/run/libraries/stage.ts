// How far the program has come in a copy beyond the first.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { Server } from 'node:net';
import { setImmediate } from '../../timers.js';

const REQUEST = 'http.server.request.start';

export const stage = {
  /** Until then, what the program does to a library stays in this copy, since the first has done the same. */
  hasStarted: false,
  /** From then on, the program no longer makes things in step with the first copy. */
  hasClients: false,
  /** It takes only offloaded requests. */
  isExtra: false,
};

const waiting: (() => void)[] = [];

export function whenStarted(then: () => void): void {
  if (stage.hasStarted) then();
  else waiting.push(then);
}

function start(): void {
  stage.hasStarted = true;
  for (const then of waiting.splice(0)) then();
}

function onClient(): void {
  stage.hasClients = true;
  start();
  // Node 20 skips a subscriber if another leaves during a message.
  setImmediate(() => unsubscribe(REQUEST, onClient));
}

export function followStage(isExtra: boolean): void {
  stage.isExtra = isExtra;
  subscribe(REQUEST, onClient);
  const emit = Server.prototype.emit as (event: string, ...args: unknown[]) => boolean;
  Server.prototype.emit = function (this: Server, event: string, ...args: unknown[]): boolean {
    // Its listeners are part of the start.
    if (event === 'listening' && 'requestTimeout' in this) setImmediate(start);
    if (event === 'upgrade' && !stage.hasClients) onClient();
    return emit.call(this, event, ...args);
  } as typeof Server.prototype.emit;
}
