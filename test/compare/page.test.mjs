// The page of `--html`, in Chromium.
/* global Chart, document, getComputedStyle, dispatchEvent */
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { toHtml } from '../../dist/cli/compare/html.js';
import { startBrowser } from '../support/browser.mjs';
import { lacking, scratch, spawnCli, until } from '../support/index.mjs';
import { simulate } from './simulation.mjs';

const MARKUP = `</title></script></code><b>"'&amp;`;
const LONG_PATH = `/${'w'.repeat(99)}`;
const PHONE = { width: 390, height: 844 };
/** Within the page's margins of 12 mm. */
const A4 = { width: 703, height: 1032 };

const fileOf = (t, html) => pathToFileURL(path.join(scratch(t, { 'page.html': html }), 'page.html')).href;
const numberIn = (text) => parseFloat(text.replaceAll(',', ''));

/** With the longest names and numbers that are likely. */
function crowdedPage() {
  const routes = ['/', LONG_PATH].map((name) => ({ path: name, served: 12_345_678, p99: 1234 }));
  const server = { rate: 1_234_567, p99: 1234, maxMs: 10_000, served: 24_691_356, cpuUs: 12_345, routes };
  const sweep = [1, 2, 16, 128].map((workers) => ({ ...server, workers }));
  const report = simulate(
    { node: server, sped: server, mp: server, seda: server, auto: server, symped: sweep, amped: sweep },
    { noise: 0.3 },
  );
  report.results.push({ model: 'other', failed: LONG_PATH, runs: [] });
  return toHtml({ ...report, app: LONG_PATH }, { lead: 'Run:', command: `npx pentaloop serve ${LONG_PATH}` });
}

function chartsIn(page) {
  return page.$$eval('figure', (figures) =>
    figures.map((figure) => {
      const canvas = figure.querySelector('canvas');
      const chart = Chart.getChart(canvas);
      const isBar = chart.config.type === 'bar';
      const [names, values] = (isBar ? ['y', 'x'] : ['x', 'y']).map((axis) => chart.scales[axis]);
      const legend = isBar ? [] : chart.legend.legendHitBoxes;
      return {
        title: canvas.ariaLabel,
        summary: document.getElementById(canvas.getAttribute('aria-describedby')).textContent,
        labels: chart.data.labels,
        lines: chart.data.datasets.map(({ label, data }) => ({
          label,
          tips: data.map((value) => values.getLabelForValue(value)),
        })),
        isDrawn: chart.ctx.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean),
        namesAll:
          names.ticks.length === chart.data.labels.length &&
          legend.every(({ top, height }) => top + height <= chart.height),
        ink: values.options.ticks.color,
        colours: chart.data.datasets.flatMap(({ backgroundColor }) => backgroundColor),
      };
    }),
  );
}

/** The elements that reach beyond the window, or whose content reaches beyond them. */
function overflowing(page) {
  return page.$$eval('html, main :is(h1, p, pre, figcaption, canvas, table, tbody th, td)', (elements) =>
    elements
      .filter(
        (each) =>
          each.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
          each.scrollWidth > each.clientWidth + 1,
      )
      .map((each) => each.outerHTML.slice(0, 80)),
  );
}

/** As WCAG defines it, for colours as `#rrggbb` or `rgb(r, g, b)`. */
function contrastOf(...colours) {
  const [darker, lighter] = colours
    .map((colour) => {
      const bytes = colour.startsWith('#') ? [...Buffer.from(colour.slice(1), 'hex')] : colour.match(/\d+/g);
      const [r, g, b] = bytes.map((byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    })
    .sort((a, b) => a - b);
  return lighter / darker;
}

async function checkContrast(t, page, background) {
  const pairs = await page.$$eval('h1, h2, p, pre, caption, figcaption, th, th span, td', (elements) =>
    elements.map((each) => [getComputedStyle(each).color, getComputedStyle(each.closest('pre, body')).backgroundColor]),
  );
  const charts = await chartsIn(page);
  const texts = [...pairs, ...charts.map(({ ink }) => [ink, background])];
  t.same(
    texts.filter((pair) => contrastOf(...pair) < 4.5),
    [],
    'text',
  );
  t.same(
    charts.flatMap(({ colours }) => colours).filter((colour) => contrastOf(colour, background) < 3),
    [],
    'bars and lines',
  );
}

t.test('in Chromium', { skip: lacking('chromium'), timeout: 300_000 }, async (t) => {
  const visit = await startBrowser(t);
  const crowded = fileOf(t, crowdedPage());

  await t.test('a real comparison', async (t) => {
    // Under sped every request for / waits, so that the summary has a p99 to give.
    const app = `let model;
      export default {
        init(context) { model = context.model; },
        async http(req) {
          if (req.path !== '/') return { status: 404 };
          if (model === 'sped') await new Promise((resolve) => setTimeout(resolve, 900));
          return 'ok';
        },
      };`;
    const cwd = scratch(t, { 'my app.mjs': app });
    const load = '--path 9:/ --path /none --rate 200 --connections 200 --duration-ms 1000 --warm-up-ms 0'.split(' ');
    const outputs = ['--json', 'out.json', '--html', 'out.html'];
    const run = spawnCli(t, ['compare', 'my app.mjs', '--models', 'sped,amped,seda', ...load, ...outputs], { cwd });
    await until(() => run.done, 'the comparison', 120_000);
    const { results, recommendation } = JSON.parse(fs.readFileSync(path.join(cwd, 'out.json'), 'utf8'));
    const page = await visit(pathToFileURL(path.join(cwd, 'out.html')).href);
    const text = await page.innerText('main');
    const charts = await chartsIn(page);
    const [rates, latencies] = charts;
    const cellOf = (table, name, column) =>
      page
        .getByRole('table', { name: table })
        .getByRole('row')
        .filter({ has: page.getByRole('rowheader', { name, exact: true }) })
        .locator(`[data-column="${column}"]`)
        .innerText();

    await t.test('one figure has one value', async (t) => {
      t.match(text, recommendation.reason);
      t.match(run.stdout, recommendation.reason);
      for (const [index, { model, runs }] of results.slice(0, 2).entries()) {
        const cell = await cellOf('Latency', `${model} /`, 'p99 ms');
        const [p99] = cell.split(' ');
        const { p99Ms, percentiles } = runs[1].paths[0];
        t.equal(numberIn(p99), p99Ms.median < 100 ? Number(p99Ms.median.toPrecision(3)) : Math.round(p99Ms.median));
        t.equal(percentiles.find(({ percentile }) => percentile === 99).medianMs, p99Ms.median);
        t.match(recommendation.reason, model === 'amped' ? `its p99 for / is ${p99} ms` : `${p99} ms for sped`);
        t.match(run.stdout.split('\nLatency at')[1], `  ${cell}  `);
        t.same(
          [latencies.lines[index].label, latencies.lines[index].tips[latencies.labels.indexOf('p99')]],
          [model, p99],
        );
        t.match(latencies.summary, `${model} ${p99} ms`);
        const [rate] = (await cellOf('Peak rate', new RegExp(`^${model}( \\*)?$`), 'requests/s')).split(' ');
        t.equal(rates.lines[0].tips[index], rate);
        t.match(rates.summary, `${model} ${rate}`);
      }
      t.same(
        results[2],
        { ...results[1], model: 'seda', sameAs: 'amped' },
        'two names for one server have one set of runs',
      );
    });

    await t.test('a path that gives only errors is named with its status, and has no empty chart', async (t) => {
      for (const output of [text, run.stdout, recommendation.notes[0]])
        t.match(output, 'Under every model, /none gave only 404.');
      t.match(text, /^amped, \/none: 60 × 404$/m);
      t.same(
        charts.map(({ title, isDrawn }) => [title, isDrawn]),
        [
          ['Peak rate on 200 connections', true],
          ['Latency of / at 200 requests/s on 200 connections', true],
        ],
      );
    });

    t.equal(await page.innerText('code'), "npx pentaloop serve 'my app.mjs' --model amped");
    t.match(text, /that is noise\. .* middle of 3 repeats/);
    t.same(page.faults, []);
  });

  await t.test("users' text stays text", async (t) => {
    const routes = ['/', MARKUP].map((name) => ({ path: name, served: 1500, p99: name === '/' ? 9 : 1 }));
    const report = simulate({ sped: { routes }, amped: { routes } });
    report.results.push({ model: 'mp', failed: MARKUP, runs: [] });
    const page = await visit(fileOf(t, toHtml({ ...report, app: MARKUP }, { lead: MARKUP, command: MARKUP })));
    t.equal(await page.title(), `pentaloop compare: ${MARKUP}`);
    for (const selector of ['p', 'code', '.failure', 'figcaption', 'th']) {
      t.match((await page.locator(selector).allTextContents()).join('\n'), MARKUP, selector);
    }
    t.match((await chartsIn(page))[2], { title: MARKUP, isDrawn: true });
    t.equal(await page.locator('b, [src], [href]').count(), 0, 'nothing is injected, and nothing is loaded');
    t.same(page.faults, []);
  });

  await t.test('a screen reader gets the names of tables, rows and columns, and what each chart shows', async (t) => {
    for (const viewport of [undefined, PHONE]) {
      const page = await visit(crowded, { viewport });
      const devTools = await page.context().newCDPSession(page);
      const { nodes } = await devTools.send('Accessibility.getFullAXTree');
      const withRole = (wanted) => nodes.filter(({ role, ignored }) => !ignored && role.value === wanted);
      const namesOf = (role) => withRole(role).map(({ name }) => name.value);
      t.match(namesOf('table'), [/^Peak rate on 64/, /^Latency at/]);
      t.equal(namesOf('columnheader').length, 2 * 13);
      t.equal(namesOf('rowheader').length, namesOf('row').length - 2);
      t.ok(namesOf('rowheader').includes(`amped (16 workers) ${LONG_PATH}`));
      t.match(
        withRole('image').map(({ description }) => description?.value),
        [/^Requests a second, best first: .*sped [\d,]+/, /^The p99, best first/, /^The p99, best first/],
      );
    }
  });

  await t.test('nothing is lost in a narrow window', async (t) => {
    for (const width of [PHONE.width, 800, 961, 1280]) {
      const page = await visit(crowded, { viewport: { ...PHONE, width } });
      t.same(await overflowing(page), [], `${width} px`);
      t.match(await chartsIn(page), Array(3).fill({ isDrawn: true, namesAll: true }));
      if (width !== PHONE.width) continue;
      const labels = await page.$$eval('tbody tr:first-child td', (cells) =>
        cells.map((cell) => getComputedStyle(cell, '::before').content.slice(1, -1)),
      );
      t.same(labels, await page.locator('thead th + th').allTextContents(), "each figure has its column's name");
    }
  });

  await t.test('nothing is lost on A4, and paper is white under a dark theme', async (t) => {
    const page = await visit(crowded, { colorScheme: 'dark' });
    await page.evaluate(() => dispatchEvent(new Event('beforeprint')));
    await page.emulateMedia({ media: 'print' });
    await page.setViewportSize(A4);
    t.same(await overflowing(page), []);
    t.match(await chartsIn(page), Array(3).fill({ isDrawn: true, namesAll: true }));
    await checkContrast(t, page, '#ffffff');
    t.same(page.faults, []);
  });

  await t.test('the page follows the theme, with good contrast in both', async (t) => {
    const page = await visit(crowded, { colorScheme: 'light' });
    await checkContrast(t, page, '#ffffff');
    const [{ ink }] = await chartsIn(page);
    await page.emulateMedia({ colorScheme: 'dark' });
    await until(async () => (await chartsIn(page))[0].ink !== ink, 'the charts to be drawn again');
    const background = await page.$eval('body', (body) => getComputedStyle(body).backgroundColor);
    t.ok(contrastOf(background, '#ffffff') > 15, 'it is dark');
    await checkContrast(t, page, background);
  });
});
