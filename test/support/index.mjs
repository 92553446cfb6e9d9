export * from './bytes.mjs';
export * from './cli.mjs';
export * from './client.mjs';
export * from './journal.mjs';
export * from './models.mjs';
export * from './scratch.mjs';
export * from './server.mjs';
export * from './until.mjs';
