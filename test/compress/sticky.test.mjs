import t from 'tap';
import { appFile, range, start, underModels, until } from '../support/index.mjs';
import { ask } from './support.mjs';

const APP = `import { randomUUID } from 'node:crypto';
  import { setImmediate as nextTurn } from 'node:timers/promises';
  const sessions = new Set();
  const worker = randomUUID();
  function open(fillBytes = 2000) {
    const sid = randomUUID();
    sessions.add(sid);
    return { worker, sid, fill: 'x'.repeat(fillBytes) };
  }
  async function* inPieces(text) {
    for (const piece of text.match(/.{1,20}/gs)) yield await nextTurn(piece);
  }
  function asEvent() {
    const { sid } = open();
    return 'data: ' + JSON.stringify({ worker, url: '/messages?sid=' + sid }) + '\\n\\n';
  }
  export default { routes: {
    '/': (req) => ({ json: sessions.has(req.query.get('sid')) }),
    '/whole': () => ({ json: open() }),
    '/large': () => ({ json: open(500_000) }),
    '/pieces': () => ({ headers: { 'Content-Type': 'application/json' }, body: inPieces(JSON.stringify(open())) }),
    '/events': () => ({ headers: { 'Content-Type': 'text/event-stream' }, body: inPieces(asEvent()) }),
  } };`;

underModels(t, ['amped', 'seda-process'], async (t, { options }) => {
  const server = await start(t, appFile(t, APP), { ...options, sticky: 'query:sid', compress: true });
  for (const target of ['/whole', '/large', '/pieces', '/events']) {
    const replies = [];
    const workers = new Set();
    await until(async () => {
      replies.push(...(await Promise.all(range(8).map(() => ask(server, target, 'br, gzip')))));
      for (const { plain } of replies) workers.add(JSON.parse(plain.replace('data: ', '')).worker);
      return workers.size === 2;
    }, 'sessions at both workers');
    const found = new Set();
    for (const { encoding, plain } of replies) {
      const [, sid] = /sid(?:":"|=)([\w-]+)/.exec(plain);
      found.add(encoding !== undefined && (await ask(server, `/?sid=${sid}`)).plain === 'true');
    }
    t.same(found, new Set([true]), `${target} is compressed, and its key leads to its worker`);
  }
});
