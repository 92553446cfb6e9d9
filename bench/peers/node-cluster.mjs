// node-http.mjs in one process per usable CPU. It prints a line once they all listen.
import cluster from 'node:cluster';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';

cluster.setupPrimary({ exec: fileURLToPath(new URL('node-http.mjs', import.meta.url)) });
await Promise.all(Array.from({ length: availableParallelism() }, () => once(cluster.fork(), 'listening')));
console.log('listening');
