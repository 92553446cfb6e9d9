// Sessions in a worker's memory. Each reply says which worker has made it, and whether that one knows the client.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { forward } from 'pentaloop';
import { attach, block, gate, note, worker } from '../support/probe.mjs';

const sessions = new Set();
const issuing = (sid) => ({ 'Session-Id': sid, 'Set-Cookie': ['other=1', `sid=${sid}; Path=/`] });

function open() {
  const sid = randomUUID();
  sessions.add(sid);
  return { sid, worker };
}

function greet({ headers, query }) {
  const given = headers['session-id'] ?? /\bsid=([^;]+)/.exec(headers.cookie)?.[1] ?? query.get('sid');
  return { worker, known: sessions.has(given) };
}

const replyOf = (session) => ({ headers: issuing(session.sid), json: session });

async function* inPieces(text) {
  for (const piece of text.match(/.{1,20}/g)) yield await nextTurn(piece);
}

export default {
  init: attach,
  routes: {
    '/': (req) => ({ json: greet(req) }),
    '/issue': () => replyOf(open()),
    '/issue/in-pieces'() {
      const session = open();
      return { headers: issuing(session.sid), body: inPieces(JSON.stringify(session)) };
    },
    '/issue/by-stage': () => forward('reply', open()),
    '/mention/:sid': ({ params }) => ({ json: params }),
    '/block/:gate'(req) {
      note('blocked', req.params);
      block(req.params.gate);
      if (req.query.has('die')) process.exit(1);
      return { json: greet(req) };
    },
    async '/renew/:gate'(req) {
      note('waiting', req.params);
      await gate(req.params.gate);
      return { headers: issuing(req.header('session-id')), json: greet(req) };
    },
  },
  stages: { reply: { handle: replyOf } },
  websocket: {
    upgrade: (req) => ({ data: greet(req), headers: issuing(open().sid) }),
    message: (_, ws) => ws.send(JSON.stringify(ws.data)),
  },
};
