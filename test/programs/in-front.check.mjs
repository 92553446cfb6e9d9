// A Next.js production build and an Express program behind tls, http2, compress, static and cache.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { startBrowser } from '../support/browser.mjs';
import { lacking, range, request, until } from '../support/index.mjs';
import { certificates } from '../tls/support.mjs';
import { app, HOST, post, project, start } from './support.mjs';

const exec = promisify(execFile);
const needs = { skip: lacking('chromium') || lacking('curl') };

async function behindAll(t, args, folders, { cwd, env }) {
  const { ca, own } = certificates(t);
  const config = { tls: own.identity, http2: true, compress: true, cache: true, static: folders };
  fs.writeFileSync(path.join(cwd, 'front.json'), JSON.stringify(config));
  fs.writeFileSync(path.join(cwd, 'ca.pem'), ca);
  const server = await start(t, ['--config', 'front.json', ...args], { cwd, env, ca });
  const open = await startBrowser(t);
  async function curl(target, ...flags) {
    const usual = ['-sS', '--noproxy', '*', '--cacert', 'ca.pem', '--compressed'];
    const facts = '%{stderr}{"status":%{response_code},"version":"%{http_version}","headers":%{header_json}}';
    const { stdout, stderr } = await exec('curl', [...usual, '-w', facts, ...flags, server.url + target], { cwd });
    return { ...JSON.parse(stderr), text: stdout };
  }
  return { server, curl, browse: (target) => open(server.url + target, { ignoreHTTPSErrors: true }) };
}

const protocolsOf = (page) =>
  page.evaluate(() => [...new Set(performance.getEntries().flatMap((entry) => entry.nextHopProtocol || []))]);

t.test('Express', needs, async (t) => {
  const style = `h1 { color: rgb(1, 2, 3) } /* ${'padding '.repeat(500)} */`;
  const cwd = project(t, { 'public/site.css': style });
  const { server, curl, browse } = await behindAll(t, [app('site.cjs')], { '/assets': 'public' }, { cwd });

  const first = await curl('/prices');
  t.match(first, { status: 200, version: '2', text: /^call 1 /, headers: { 'content-encoding': [/br|gzip/] } });
  for (const version of ['--http2', '--http1.1']) {
    t.match(await curl('/prices', version), { text: first.text, headers: { 'cache-status': [/hit/] } });
    t.has(await curl('/assets/site.css', version), { status: 200, text: style });
    t.has(await curl('/assets/site.css', version, '-r', '0-1'), { status: 206, text: 'h1' });
    t.equal((await curl('/prices', version, '-H', `If-None-Match: ${first.headers.etag}`)).status, 304);
    t.equal((await curl('/prices', version, '--head')).status, 200);
    t.match(await curl('/assets/none', version), { status: 404, text: /Cannot GET/ });
  }

  const page = await browse('/');
  await page.fill('input', 'ann');
  await page.press('input', 'Enter');
  await page.getByText('user ann over https').waitFor();
  await page.getByText('event').waitFor();
  await page.getByText('echo').waitFor();
  t.equal(await page.evaluate("getComputedStyle(document.querySelector('h1')).color"), 'rgb(1, 2, 3)');
  t.same([await protocolsOf(page), page.faults], [['h2'], []]);
  t.match((await curl('/')).text, 'user nobody', "another client does not get ann's page");

  const stuck = curl('/stuck');
  await until(() => server.stdout.includes('stuck'));
  t.equal((await curl('/prices')).text, first.text, 'a hit while the program is stuck');
  t.equal((await curl('/assets/site.css')).text, style, 'and a file');
  fs.writeFileSync(path.join(cwd, 'gate'), '');
  t.equal((await stuck).text, 'free');
});

t.test('Next.js', async (t) => {
  const cwd = project(t, {
    'package.json': '{}',
    'word.txt': 'first',
    'next.config.js': 'module.exports = { experimental: { serverSourceMaps: true, cpus: 1 } };',
    'app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>;',
    'app/page.js': `import fs from 'node:fs';
      export default () => <p>{fs.readFileSync('word.txt', 'utf8')}</p>;`,
    'app/counter/page.js': `'use client';
      import Link from 'next/link';
      import { useEffect, useState } from 'react';
      export default function Counter() {
        const [count, setCount] = useState();
        useEffect(() => setCount(0), []);
        return <><button onClick={() => setCount(count + 1)}>count {count}</button><Link href="/me">me</Link></>;
      }`,
    'app/me/page.js': `import { cookies } from 'next/headers';
      import { login } from './login';
      export default async () => (
        <form action={login}><h1>user {(await cookies()).get('user')?.value}</h1><input name="user" /></form>
      );`,
    'app/me/login.js': `'use server';
      import { cookies } from 'next/headers';
      export async function login(form) { (await cookies()).set('user', form.get('user')); }`,
    'app/api/route.js': `import { revalidatePath } from 'next/cache';
      export function POST() { revalidatePath('/'); return new Response('done'); }
      export async function PUT() {
        let turns = 0;
        for (const start = process.cpuUsage(); process.cpuUsage(start).user < 400_000; ) turns++;
        return Response.json(turns);
      }`,
  });
  const env = { NEXT_TELEMETRY_DISABLED: '1', NEXT_IGNORE_INCORRECT_LOCKFILE: '1' };
  await exec(process.execPath, ['node_modules/.bin/next', 'build', '--no-lint'], {
    cwd,
    env: { ...process.env, ...env },
  });
  const command = ['next', 'start', '-H', HOST];

  for (const [word, flags] of Object.entries({ direct: [], managed: ['--model', 'amped', '--workers', '1'] })) {
    await t.test(word, async (t) => {
      const server = await start(t, [...flags, ...command], { cwd, env });
      const page = async () => /<p>(\w+)</.exec((await request(server, '/')).text)[1];
      const old = await page();
      fs.writeFileSync(path.join(cwd, 'word.txt'), word);
      t.equal(await page(), old);
      await post(`${server.url}/api`, {});
      await until(async () => (await page()) === word);
      t.same(new Set(await Promise.all(range(16).map(page))), new Set([word]), 'no client gets the stale page');
      const report = /stalled for \d+ ms in PUT \/api, at \S*app\/api\/route\.js:5:[^]*--offload 'PUT \/api'/;
      await until(
        async () => (await request(server, '/api', { method: 'PUT' })) && report.test(server.stderr),
        'a report',
      );
      t.pass('a stall is reported at the line of the source');
    });
  }

  await t.test('behind all five', needs, async (t) => {
    const { curl, browse } = await behindAll(t, command, { '/_next/static': '.next/static' }, { cwd, env });
    const { text } = await curl('/counter');
    for (const version of ['2', '1.1']) {
      const headers = { 'cache-status': [/hit/], 'content-encoding': [/br|gzip/] };
      t.match(await curl('/counter', `--http${version}`), { status: 200, version, text, headers });
    }
    const [script] = /static\/chunks\/webpack[^"]+/.exec(text);
    t.equal((await curl(`/_next/${script}`)).text, fs.readFileSync(path.join(cwd, '.next', script), 'utf8'));

    const page = await browse('/counter');
    await page.getByText('count 0').click();
    await page.getByText('count 1').waitFor();
    await page.getByRole('link').click();
    await page.fill('input[name=user]', 'ann');
    await page.press('input[name=user]', 'Enter');
    await page.getByRole('heading', { name: 'user ann' }).waitFor();
    await page.reload();
    await page.getByRole('heading', { name: 'user ann' }).waitFor();
    t.same([await protocolsOf(page), page.faults], [['h2'], []]);
    t.notMatch((await curl('/me')).text, /\bann\b/, "another client does not get ann's page");
  });
});
