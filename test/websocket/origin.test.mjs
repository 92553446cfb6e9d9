// A page of another site must not get a WebSocket in the user's name, unless the app has judged its Origin.
import t from 'tap';
import { appFile, connect, eachModel, start, startCli } from '../support/index.mjs';
import { handshake } from './client.mjs';

const APP = `const judge = (origin) => (origin === 'https://friend.test' ? undefined : { status: 401 });
  export default {
    before: (req) => (req.path === '/before' ? judge(req.header('origin')) : undefined),
    websocket: {
      async upgrade(req) {
        await null;
        if (req.path === '/header') return judge(req.header('Origin'));
        if (req.path === '/headers') return judge(req.headers.origin);
        return { data: req.headers.cookie };
      },
      message() {},
    },
  };`;
const user = { Host: 'app.test', Cookie: 'sid=1' };
const [foreign, friend] = [{ Origin: 'https://other.test' }, { Origin: 'https://friend.test' }];

async function statusOf(t, server, target, headers) {
  const client = await connect(t, server);
  client.write(handshake(target, headers));
  const { status } = await client.head();
  client.destroy();
  return status;
}

eachModel(t, async (t, { options }) => {
  const server = await start(t, appFile(t, APP), options);
  const own = { ...user, Origin: 'https://app.test' };
  for (const [name, status, headers, target = '/'] of [
    ['another host', 403, { ...user, ...foreign }],
    ['a name that begins alike', 403, { ...user, Origin: 'https://app.test.other.test' }],
    ['a subdomain', 403, { ...user, Origin: 'https://blog.app.test' }],
    ['a sandboxed page', 403, { ...user, Origin: 'null' }],
    ['a password', 403, { Host: 'app.test', Authorization: 'Basic dTpw', ...foreign }],
    ['its own page', 101, own],
    ['another port', 101, { ...own, Host: 'APP.test:3000' }],
    ['IPv6', 101, { ...user, Host: '[::1]:3000', Origin: 'http://[::1]:3000' }],
    ['behind a proxy', 101, { ...own, Host: 'backend', 'X-Forwarded-Host': 'app.test, edge' }],
    ['behind a standard proxy', 101, { ...own, Host: 'backend', Forwarded: 'for=192.0.2.1;host="app.test:443"' }],
    ['no browser', 101, user],
    ['no credentials', 101, { Host: 'app.test', ...foreign }],
    ['a bearer token', 101, { Host: 'app.test', Authorization: 'Bearer token', ...foreign }],
    ['allowed by header()', 101, { ...user, ...friend }, '/header'],
    ['allowed by headers', 101, { ...user, ...friend }, '/headers'],
    ['allowed by before', 101, { ...user, ...friend }, '/before'],
    ["the app's own refusal", 401, { ...user, ...foreign }, '/header'],
  ]) {
    t.equal(await statusOf(t, server, target, headers), status, name);
  }
});

t.test('an app without upgrade is guarded too, and the log says why, once', async (t) => {
  const app = appFile(t, 'export default { websocket: { message() {} } };');
  const server = await startCli(t, ['serve', app, '--model', 'sped', '--host', '127.0.0.1', '--port', '0']);
  for (const origin of [foreign, friend]) t.equal(await statusOf(t, server, '/', { ...user, ...origin }), 403);
  server.child.kill();
  const { stderr } = await server.exit();
  t.match(stderr, /from a page of "https:\/\/other.test" to "app.test"\. To allow other sites, check/);
  t.equal(stderr.match(/refused a WebSocket/g).length, 1);
});
