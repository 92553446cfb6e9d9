export { createLogger } from './logger.js';
export { counter, gauge, histogram } from './metrics.js';
export { createPool } from './pool.js';
export { run } from './run.js';
export { sharedDict } from './shared-dict.js';
export { connect } from './socket.js';
export type * from '../types/io.js';
export type * from '../types/metrics.js';
export type { ClientTlsOptions } from '../types/tls.js';
