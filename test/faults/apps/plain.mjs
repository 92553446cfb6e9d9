// An app that needs no descriptors, and writes and dies to order.
import { threadId } from 'node:worker_threads';

const piece = Buffer.alloc(64 * 1024);

export default {
  routes: {
    '/worker': () => `${process.pid}/${threadId}`,
    '/log'(req) {
      const line = `${req.query.get('text') ?? ''}`.padEnd(Number(req.query.get('bytes')), '.');
      for (let n = Number(req.query.get('lines') ?? 1); n > 0; n--) console[req.query.get('to') ?? 'log'](line);
      return 'logged';
    },
    '/throw'(req) {
      throw new Error(`bad ${req.query.get('text')}`);
    },
    '/crash'(req) {
      setImmediate(() => {
        throw new Error(`worse ${req.query.get('text')}`);
      });
      return 'crashing';
    },
    '/stream': () => ({
      body: (async function* () {
        for (let n = 0; n < 192; n++) yield piece;
      })(),
    }),
  },
};
