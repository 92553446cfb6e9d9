// Node's clients would escape these paths, or refuse them.
import t from 'tap';
import { get, rawSession, Type } from '../http2/support.mjs';
import { connect, eachModel, request, scratch, start } from '../support/index.mjs';

const app = `export default {
  before: (req) => (req.path === '/u/ren%C3%A9' ? { status: 403, body: 'guarded' } : undefined),
  routes: {
    'GET /u/:name': (req) => req.path + ' ' + req.params.name,
    'GET /caf%C3%A9': { body: 'fixed', skipBefore: true },
    'GET /files/*': { dir: '.' },
  },
};`;

eachModel(t, async (t, variant) => {
  const dir = scratch(t, { 'app.mjs': app, 'zoë.txt': 'file' });
  const server = await start(t, `${dir}/app.mjs`, { ...variant.options, http2: true });
  const client = await connect(t, server);
  for (const [target, text] of [
    ['/u/zoë', '/u/zo%C3%AB zoë'],
    ['/u/rené', 'guarded'],
    ['/café', 'fixed'],
    ['/files/zoë.txt', 'file'],
  ]) {
    t.equal((await client.request(target)).text, text, target);
    const session = await rawSession(t, server);
    session.write(get(1, Buffer.from(target).toString('latin1')));
    t.equal(String((await session.next(Type.data)).payload), text, `${target} over HTTP/2`);
  }
  t.equal((await client.request('/u/zoë', { method: 'PUT' })).status, 405);
  client.write(Buffer.from('GET /u/zo\xeb HTTP/1.1\r\nHost: a\r\n\r\n', 'latin1'));
  t.equal((await client.reply()).status, (await client.request('/u/zo%EB')).status, 'bytes that are no UTF-8');
  const long = `/u/${'ë'.repeat(8000)}`;
  for (const target of [long, encodeURI(long)]) t.equal((await request(server, target)).status, 414);
});
