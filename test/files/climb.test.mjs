import path from 'node:path';
import t from 'tap';
import { request, scratch, start } from '../support/index.mjs';

const APP = `import { join } from 'node:path';
  export default { routes: {
    '/joined/:name': (req) => ({ file: join('uploads', req.params.name) }),
    '/added/*': (req) => ({ file: 'uploads/' + req.params['*'] }),
    '/asked': (req) => ({ file: join('uploads', req.query.get('name') + '.txt') }),
    '/own': () => ({ file: 'uploads/../page.txt' }),
  } };`;

const dir = scratch(t, { 'app.mjs': APP, 'secret.txt': 'secret', 'page.txt': 'page', 'uploads/a..b.txt': 'upload' });
const server = await start(t, path.join(dir, 'app.mjs'), { model: 'sped' });

t.test("a handler's file does not follow a .. of the client's", async (t) => {
  for (const target of [
    '/joined/..%2Fsecret.txt',
    '/joined/%2e%2E%2fsecret.txt',
    '/joined/x%2F..%2F..%2Fsecret.txt%2Fy%2F..',
    '/added/../secret.txt',
    '/added/.%2e/secret.txt',
    '/asked?name=../secret',
    `/asked?name=../../${encodeURIComponent(path.basename(dir))}/secret`,
  ]) {
    t.equal((await request(server, target)).status, 404, target);
  }
});

t.test('other dots do no harm', async (t) => {
  t.equal((await request(server, '/joined/a..b.txt')).text, 'upload');
  for (const query of ['', '?next=../account', '?q=..', '?up=../']) {
    t.equal((await request(server, `/own${query}`)).text, 'page', query);
  }
});
