// The page of `pentaloop profile --html`, in a browser.
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { toHtml } from '../../dist/cli/profile/html.js';
import { toText } from '../../dist/cli/profile/text.js';
import { startMode } from '../observe/live-servers.mjs';
import { startBrowser } from '../support/browser.mjs';
import { root, scratch, until } from '../support/index.mjs';
import { startProfile, visit, WORK } from './profiling.mjs';

const NAME = `</script><img src=x onerror=alert(1)>\x1b[2J`;
const FILE = '<b>&amp;.js';

const server = await startMode(
  t,
  { threads: 1, cli: ['run', 'own.js'] },
  {
    'work.js': WORK,
    [FILE]: `module.exports = { ${JSON.stringify(NAME)}() { for (var i = 0, sum = 0; i < 5e7; i++) sum = (sum * 31 + i) | 0; return sum; } };`,
    'own.js': `const { spin, later } = require('./work.js');
      const [odd] = Object.values(require(${JSON.stringify(`./${FILE}`)}));
      require(${JSON.stringify(path.join(root, 'node_modules/express'))})()
        .get('/heavy/:id', function heavy(req, res) { res.json(spin(250)); })
        .get('/light', async (req, res) => res.json(await later(50)))
        .get('/odd', (req, res) => res.json(odd()))
        .listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); });`,
  },
);
const profile = await startProfile(t, server, '--html', 'page.html');
await visit(server, 4, '/heavy/secret', '/light', '/odd');
const { stdout, rows } = await profile.finish();
const openPage = await startBrowser(t);
const open = (options) =>
  openPage(pathToFileURL(path.join(server.cwd, 'page.html')).href, { offline: true, ...options });

const bar = (page, name) => page.locator(`#graph g[name^="${name}"]`).first();
const widthOf = async (page, name) => Number(await bar(page, name).getAttribute('width'));
const details = (page) => page.textContent('#details');

t.test('names stay text, in the terminal and on the page', async (t) => {
  t.notMatch(stdout, '\x1b');
  const page = await open();
  const shown = NAME.replace('\x1b', '\\u001b');
  await until(async () => (await page.textContent('#graph')).includes(shown));
  t.match(await page.textContent('tbody'), `${shown} ${FILE}:1`);
  t.equal(await page.locator('img, tbody b, #graph b').count(), 0);
  t.notMatch(await page.content(), 'secret');
  t.same(page.faults, []);
});

t.test("so do a route's name and a note", async (t) => {
  const frames = [{ name: 'f', file: '', line: 0, column: 0, origin: 'program' }];
  const stacks = [{ row: `GET /${NAME}\n<!--`, frames, weight: 5 }];
  const made = { pid: 1, unit: 'ms', stacks, threads: 1, durationMs: 100, idle: 0, notes: [NAME] };
  t.notMatch(toText(made), /\p{Cc}\[2J|^ *<!--/mu);
  const page = await openPage(pathToFileURL(path.join(scratch(t, { 'a.html': toHtml(made) }), 'a.html')).href);
  for (const selector of ['#routes', 'h1 + p']) t.match(await page.textContent(selector), '</script><img src=x');
  t.equal(await page.locator('img').count(), 0);
  t.same(page.faults, []);
});

t.test('routes, zoom, search and the table', async (t) => {
  const page = await open();
  const share = (await widthOf(page, 'GET /heavy/:id')) / (await widthOf(page, 'All routes'));
  t.ok(Math.abs(100 * share - rows['GET /heavy/:id'].share) < 0.2, 'a bar is as wide as its share');
  const fills = ['heavy', 'handle'].map((name) => bar(page, name).locator('rect').getAttribute('fill'));
  t.same(await Promise.all(fills), ['var(--program)', 'var(--library)']);

  await bar(page, 'GET /light').click();
  t.equal(Math.round(await widthOf(page, 'GET /light')), Math.round(await widthOf(page, 'All routes')));
  t.equal(await page.textContent('caption'), 'Functions of GET /light');
  await page.click('#reset');

  await page.fill('#search', 'LATER');
  t.match(await page.textContent('#found'), /^Found in [\d.]+%$/);
  t.equal(await bar(page, 'later').locator('rect').getAttribute('fill'), 'var(--match)');
  t.match(await page.locator('tbody th').allTextContents(), [/^later work\.js/]);
  await page.fill('#search', '[(nowhere');
  t.equal(await page.textContent('#found'), 'Nothing found');
  await page.fill('#search', '');

  await page.getByText('GET /heavy/:id').first().click();
  t.same([await bar(page, 'All routes').count(), await bar(page, 'later').count()], [0, 0]);
  await page.check('#own');
  t.equal(await page.locator('tbody .library, tbody .runtime').count(), 0);
  t.equal(await bar(page, 'handle').count(), 0);
  t.same(page.faults, []);
});

t.test('by keyboard alone', async (t) => {
  const page = await open();
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press('Tab', 'ArrowRight');
  t.equal(await page.textContent('caption'), 'Functions of GET /heavy/:id');
  await press('ArrowLeft', 'Tab', 'Tab', 'Tab', 'ArrowDown');
  t.match(await details(page), /^GET \/heavy\/:id · [\d.]+%/);
  await press('ArrowRight', 'Enter');
  const [second] = (await details(page)).split(' · ');
  t.not(second, 'GET /heavy/:id');
  t.equal(await page.textContent('caption'), `Functions of ${second}`);
  await press('Escape');
  t.match(await details(page), /^All routes · 100\.0%/);
  t.same(page.faults, []);
});

t.test('on a phone, in the dark', async (t) => {
  const page = await open({
    viewport: { width: 360, height: 700 },
    hasTouch: true,
    isMobile: true,
    colorScheme: 'dark',
  });
  t.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
  t.equal(await page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(18, 22, 28)');
  await bar(page, 'GET /heavy/:id').tap();
  t.equal(await page.textContent('caption'), 'Functions of GET /heavy/:id');
  await page.setViewportSize({ width: 700, height: 360 });
  await until(async () => (await widthOf(page, 'GET /heavy/:id')) > 600, 'the graph to follow the width');
  t.same(page.faults, []);
});
