import { setTimeout as sleep } from 'node:timers/promises';
import { attach, note } from '../../support/probe.mjs';

const failure = () => Object.assign(new Error('a secret detail'), { code: 'E_MINE' });
let context;

export default {
  async init(given) {
    attach(given);
    await sleep(20);
    context = { ...given, data: undefined, kept: given.data.map?.get('key') };
    note('init', context);
  },
  async dispose() {
    await sleep(20);
    note('dispose');
  },
  before(req) {
    const action = req.header('x-before');
    if (action === 'deny') return { status: 401, body: 'denied' };
    if (action === 'deny-later') return sleep(1, { status: 403, body: 'denied' });
    if (action === 'pass-later') return sleep(1);
    if (action === 'read') return req.text().then(() => undefined);
    if (action === 'throw') throw failure();
  },
  routes: {
    'GET /fixed': 'fixed',
    'GET /context': () => ({ json: context }),
    'POST /text': (req) => req.text(),
    'GET /noted': () => {
      note('ran');
      return 'ran';
    },
    'GET /throw': () => {
      throw failure();
    },
    'GET /reject': () => sleep(1).then(() => Promise.reject(failure())),
    'GET /throw-null': () => Promise.reject(null),
  },
  http: (req) => `fallback ${req.method} ${req.path}`,
  async error(error, req) {
    const action = req.header('x-error');
    if (action === 'throw') throw new Error('a secret of the error hook');
    if (action === 'answer') return { status: 502, json: { code: error.code, stack: error.stack, path: req.path } };
  },
};
