import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import t from 'tap';
import { connect, request, scratch, start } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { small, startSite } from './site.mjs';

const names = ['café ☕.txt', '100%.txt', '%2e%2e', 'a+b;c#d?e', 'back\\slash', 'two..dots'];
const { server, at } = await startSite(
  t,
  { model: 'sped' },
  {
    'public-too/secret.txt': 'secret',
    'public/.env': 'secret',
    'public/.git/config': 'secret',
    'public/index.html': 'home',
    'public/sub/index.html': 'sub',
    'public/bare/b.txt': 'b',
    ...Object.fromEntries(names.map((name) => [`public/${name}`, name])),
  },
);
const links = { out: '../secret.txt', up: '..', beside: '../public-too', env: '.env', loop: 'loop', in: 'sub' };
for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, at(`public/${name}`));
execFileSync('mkfifo', [at('public/fifo')]);
const get = (target, options) => request(server, target, options);

t.test('names as people give them', async (t) => {
  for (const name of names) t.equal((await get(`/static/${encodeURIComponent(name)}?v=1`)).text, name);
  t.equal((await get('/static/in/index.html')).text, 'sub', 'a link that stays inside');
});

t.test('index files', async (t) => {
  t.equal((await get('/static/')).text, 'home');
  t.has(await get('/static/sub/'), { headers: { 'content-type': 'text/html; charset=utf-8' } });
  t.same((await get('/own/me/')).body, small);
  t.has(await get('/static/sub?a=b'), { status: 301, headers: { location: '/static/sub/?a=b' } });
  for (const target of ['/static/bare/', '/static/a.txt/', '/all/sub', '/all/sub/']) {
    t.equal((await get(target)).status, 404, target);
  }
  const site = await start(t, { routes: { '/*': { dir: at('public') } } });
  const named = await start(t, { routes: { '/*': { dir: at('public'), index: names[0] } } });
  t.equal((await request(named, '/')).text, names[0], 'an index beyond ASCII');
  t.equal((await request(site, '//sub')).headers.location, '/sub/', 'a redirect stays on the site');
});

t.test('nothing outside, and nothing hidden', async (t) => {
  const outside = ['../secret.txt', '%2e%2e/secret.txt', '..%2fsecret.txt', '%252e%252e/secret.txt', '..\\secret.txt'];
  outside.push(at('secret.txt'), 'out', 'up/secret.txt', 'up', 'beside/secret.txt', 'sub/../a.txt');
  const odd = ['a.txt%00', '%ff', '%', 'loop', 'fifo', 'x'.repeat(5000)];
  for (const name of [...outside, ...odd]) {
    const statuses = [(await get(`/static/${name}`)).status, (await get(`/all/${name}`)).status];
    t.same(statuses, [404, 404], name.slice(0, 40));
  }
  for (const name of ['.env', '%2eenv', '.git/config', 'env']) {
    t.same([(await get(`/static/${name}`)).status, (await get(`/all/${name}`)).text], [404, 'secret'], name);
  }

  const client = await connect(t, server);
  const step = fc.constantFrom('..', '%2e%2E', '.', '', 'sub', 'up', 'in', 'beside', 'public', 'public-too');
  const [slash, last] = [fc.constantFrom('/', '%2f', '%5c'), fc.constantFrom('secret.txt', 'out', '.env', 'env')];
  await holds(t, 200, [fc.array(step, { maxLength: 4 }), slash, last], async (steps, slash, last) => {
    return (await client.request(`/static/${[...steps, last].join(slash)}`)).status === 404;
  });
});

t.test('`before` guards files, and only GET and HEAD get them', async (t) => {
  for (const target of ['/static/a.txt', '/fixed']) {
    t.equal((await get(target, { headers: { 'X-Stranger': 'yes' } })).status, 401);
  }
  for (const target of ['/static/a.txt', '/all/a.txt']) {
    t.has(await get(target, { method: 'DELETE' }), { status: 405, headers: { allow: 'GET, HEAD' } });
  }
});

t.test('a file that may not be read', { skip: process.getuid() === 0 && 'root reads everything' }, async (t) => {
  fs.writeFileSync(at('public/private'), 'secret', { mode: 0 });
  t.equal((await get('/static/private')).status, 403);
});

t.test('a bad route fails at start', async (t) => {
  const dir = scratch(t);
  for (const [key, route, message] of [
    ['/files', { dir }, /must end in \/\*/],
    ['/*', { dir: 5 }, /its dir/],
    ['/*', { dir: `${dir}/typo` }, /typo, which is not a directory/],
    ['/*', { dir, index: '../a' }, /its index/],
    ['/*', { dir, dotfiles: 'deny' }, /dotfiles/],
    ['/*', { dir, maxAge: 5 }, /maxAge/],
    ['/*', { dir, headers: { a: '\n' } }, /bad headers/],
    ['/a', { file: new URL('http://localhost/') }, /file URL/],
  ]) {
    await t.rejects(start(t, { routes: { [key]: route } }), { code: 'ERR_INVALID_APP', message });
  }
  const late = `${dir}/late`;
  await t.resolves(start(t, { init: () => fs.mkdirSync(late), routes: { '/*': { dir: late } } }), 'init may make it');
});
