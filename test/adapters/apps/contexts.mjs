// Every handler reports the user that it finds, and then leaves its own behind.
import { AsyncLocalStorage, createHook, executionAsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, forward, publish, subscribe } from 'pentaloop';

const storage = new AsyncLocalStorage();
let users = 0;

function visit() {
  const found = storage.getStore() ?? 'nobody';
  storage.enterWith(`user${++users}`);
  return found;
}

const paused = [];
const apps = {
  routes: {
    routes: {
      'GET /sync': visit,
      'GET /async': async () => visit(),
      'GET /later': () => sleep(1).then(visit),
      'GET /error': () => JSON.parse('{'),
      'GET /stream': () => ({
        body: (async function* () {
          yield visit();
        })(),
      }),
      async 'GET /subscription'() {
        const found = visit();
        const own = storage.getStore();
        const messages = subscribe('topic');
        publish('topic', 'message');
        await messages.next();
        await messages.return();
        return storage.getStore() === own ? found : 'lost its own';
      },
    },
    error: visit,
  },
  before: {
    before(req) {
      const found = visit();
      req.own = storage.getStore();
      if (found !== 'nobody') return found;
    },
    http: (req) => (storage.getStore() === req.own ? 'nobody' : 'lost its own'),
  },
  listener: { listener: (req, res) => res.end(visit()) },
  fetch: { fetch: () => new Response(visit()) },
  stages: {
    routes: { 'GET /forward': () => forward('stage', 0), 'GET /call': () => call('stage', 0) },
    stages: { stage: { handle: visit } },
  },
  hook: {
    init: () => void createHook({ init() {} }).enable(),
    http() {
      const resource = executionAsyncResource();
      const found = resource.user ?? 'nobody';
      resource.user = 'somebody';
      return found;
    },
  },
  websocket: { websocket: { open: (ws) => void ws.send(visit()), message: (data, ws) => void ws.send(visit()) } },
  tcp: {
    tcp: {
      framing: 'line',
      open: (conn) => void conn.write(`${visit()}\n`),
      message(line, conn) {
        const found = visit();
        if (String(line) === 'pause') {
          conn.pause();
          paused.push(conn);
        }
        if (String(line) === 'resume') paused.pop().resume();
        return found;
      },
    },
  },
};

export const make = (name) => apps[name];
