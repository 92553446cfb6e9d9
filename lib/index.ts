// Now, and not with serve(): a program may catch a missing addon at its import, or fake the timers after it.
import './bridge/clock.js';
import './bridge/host.js';
import type * as Servers from './supervisor/server.js';
import type { App } from './types/app.js';
import type { ServeOptions } from './types/options.js';
import type { Server } from './types/server.js';

export { publish, subscribe } from './messaging/topics/public.js';
export { call, forward } from './stages/forward.js';
export type * from './types/app.js';
export type * from './types/broker.js';
export type * from './types/options.js';
export type * from './types/schedule.js';
export type * from './types/server.js';
export type * from './types/tls.js';
export type * from './types/websocket.js';

/** Starts a server, and resolves once it takes requests. */
export async function serve(options: ServeOptions): Promise<Server> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- each worker's app imports this file, too
  return (require('./supervisor/server.js') as typeof Servers).serve(options);
}

/** Returns its argument. It is there to supply the types. */
export function defineApp<ConnectionData = unknown>(app: App<ConnectionData>): App<ConnectionData> {
  return app;
}
