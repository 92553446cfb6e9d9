// The app of programs/remote.mjs, for its front and its nodes.
import { setTimeout as sleep } from 'node:timers/promises';
import { call } from '../../dist/index.js';
import { keepCalling } from '../harness/callers.mjs';

const waitMs = Number(process.env.WAIT_MS);

/** @type {import('../../dist/index.js').App} */
export default {
  stages: { work: { workers: 1, handle: (payload) => (waitMs > 0 ? sleep(waitMs, payload) : payload) } },
  http: async (req) => ({ json: await keepCalling((text) => call('work', text), await req.json()) }),
};
