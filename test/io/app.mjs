// Uses every part of pentaloop/io from its handlers.
import { readFile } from 'node:fs/promises';
import { createLogger, createPool, run, sharedDict } from 'pentaloop/io';
import { attach, note, worker } from '../support/probe.mjs';
import { redis } from './redis.mjs';

const dict = sharedDict('state');
let pool;
let logger;

export default {
  init(context) {
    attach(context);
    pool = context.data.redis && createPool(context.data.redis);
    logger = context.data.log && createLogger({ ...context.data.log, flushMs: 3_600_000 });
  },
  routes: {
    '/fixed': 'fixed',
    '/incr': () => ({ json: { count: dict.incr('count'), worker } }),
    '/undeclared': () => sharedDict('undeclared'),
    '/redis': () => pool.use((socket) => redis(socket, 'INCR', 'count')),
    '/run': async (req) => (await run('sh', ['-c', req.query.get('source')], { input: await req.bytes() })).stdout,
    '/log': (req) => ({ json: logger.write(`${req.query.get('line')}\n`) }),
    '/read': () => readFile(new URL(import.meta.url)),
    '/signal': (req) => ({ json: process.kill(Number(req.query.get('pid')), 'SIGTERM') }),
    '/stream': () => ({ body: ReadableStream.from(['a', 'b']) }),
    '/churn'() {
      note('churning');
      for (let i = 0; ; i++) dict.set('large', Buffer.alloc(200_000, i));
    },
    '/large': () => dict.get('large') ?? '',
  },
  error: (error) => ({ status: 500, json: { code: error.code, message: error.message } }),
};
