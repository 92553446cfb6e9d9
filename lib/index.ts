import type { App } from './types/app.js';

export { publish, subscribe } from './pubsub/public.js';
export { call, forward } from './stages/forward.js';
export { serve } from './supervisor/supervisor.js';
export type * from './types/app.js';
export type * from './types/broker.js';
export type * from './types/options.js';
export type * from './types/schedule.js';
export type * from './types/server.js';
export type * from './types/tls.js';
export type * from './types/websocket.js';

/** Returns its argument. It is there to supply the types. */
export function defineApp<ConnectionData = unknown>(app: App<ConnectionData>): App<ConnectionData> {
  return app;
}
