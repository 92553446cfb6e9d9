// What a listener per loop, and pinning, are worth under `symped`.
import { wrk } from '../harness/measures.mjs';
import { againstDefault, variants } from '../harness/variants.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: variants('apps/http.mjs', 'symped', { acceptor: { accept: 'acceptor' }, pinned: { pin: true } }),
  cases: {
    accept: {
      title: 'One acceptor against a listener per loop, with a new connection for each request',
      measure: wrk({ headers: { Connection: 'close' } }),
      ...againstDefault('acceptor'),
    },
    pin: { title: 'Pinning, with 13-byte replies on 128 connections', measure: wrk(), ...againstDefault('pinned') },
  },
};
