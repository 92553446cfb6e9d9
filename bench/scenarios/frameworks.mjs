// Peak rates of a Hono and an Express app, here and on their usual servers.
import { HELLO, summarise } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

const order = { id: 4711, items: Array.from({ length: 12 }, (_, n) => ({ sku: `SKU-${1000 + n}`, quantity: n })) };
const hono = { subject: 'hono-sped', metric: 'rate', peer: 'hono-node-server' };
const express = { subject: 'express-sped', metric: 'rate', peer: 'express-node:http' };

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    'hono-sped': pentaloop('apps/hono.mjs', { model: 'sped' }),
    'hono-node-server': node('peers/hono.mjs'),
    'express-sped': pentaloop('apps/express.mjs', { model: 'sped' }),
    'express-node:http': node('peers/express.mjs'),
  },
  cases: {
    hello: {
      title: '13-byte replies on 128 connections',
      measure: wrk({ expect: HELLO }),
      targets: [
        { ...hono, atLeast: 1.6 },
        { ...express, atLeast: 1.1 },
      ],
    },
    json: {
      title: 'A JSON POST',
      measure: wrk({
        method: 'POST',
        path: '/order',
        headers: { 'Content-Type': 'application/json' },
        body: JSON.stringify(order),
        expect: JSON.stringify(summarise(order)),
      }),
      targets: [hono, express],
    },
  },
};
