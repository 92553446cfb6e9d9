import { forward } from '../../dist/index.js';
import { HELLO, STAGE_MS, burn } from './work.mjs';

/** @type {import('../../dist/index.js').App} */
export default {
  http(req) {
    if (req.path === '/') return HELLO;
    return forward(req.path === '/stage' ? 'work' : 'first', HELLO);
  },
  stages: {
    // One worker, so that its capacity is known.
    work: { handle: () => burn(STAGE_MS), workers: 1, targetP90Ms: 50 },
    first: { handle: (payload) => forward('second', payload), workers: 1 },
    second: { handle: (payload) => forward('third', payload), workers: 1 },
    third: { handle: (payload) => payload, workers: 1 },
  },
};
