// Renders report-v1.json, a report of the first version that must stay readable. It is from a short run of:
// compare --demo --path / --path /uneven --models sped,symped,amped --duration-ms 300 --repeats 2
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import t from 'tap';
import { lacking } from '../support/index.mjs';
import { toHtml } from '../../dist/compare/html.js';
import { toText } from '../../dist/compare/text.js';
import { scratch } from '../support/scratch.mjs';

const sample = JSON.parse(fs.readFileSync(new URL('report-v1.json', import.meta.url), 'utf8'));
const failure = { model: 'mp', failed: 'it did not start', runs: [] };
const withFailure = { ...sample, results: [...sample.results, failure] };
const skip = lacking('chromium');

/** Runs in the page, after its own scripts. */
const PROBE = `<script>
  const isDrawn = (canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  document.title = encodeURIComponent(JSON.stringify({
    title: document.title,
    text: document.body.innerText,
    elements: document.querySelectorAll('b, [src], [href]').length,
    charts: [...document.querySelectorAll('canvas')].map((canvas) => ({ drawn: isDrawn(canvas), ...Chart.getChart(canvas).data })),
  }));
</script>`;

async function render(t, report) {
  const dir = scratch(t, { 'page.html': toHtml(report) + PROBE });
  const offline = ['--host-resolver-rules=MAP * ~NOTFOUND', '--disable-background-networking', '--no-first-run'];
  const flags = [
    '--headless',
    '--no-sandbox',
    '--disable-gpu',
    `--user-data-dir=${dir}/profile`,
    ...offline,
    '--dump-dom',
  ];
  const page = pathToFileURL(path.join(dir, 'page.html')).href;
  const { stdout } = await promisify(execFile)('chromium', [...flags, page], { timeout: 90_000 });
  return JSON.parse(decodeURIComponent(/<title>(.*?)<\/title>/.exec(stdout)[1]));
}

t.test('as text', async (t) => {
  const text = toText(withFailure);
  t.match(text, `Recommended: ${sample.recommended}`);
  t.match(text, /^sped +[\d,]+ /m);
  t.match(text, /^ {2}\/uneven +[\d.,]+ /m);
  t.match(text, /^mp +failed$/m);
  t.notMatch(text, /NaN|undefined|null/);
});

t.test('in a browser, the charts show the figures and markup stays text', { skip }, async (t) => {
  const markup = `</title></script><b>"'&amp;`;
  const report = structuredClone(withFailure);
  report.app = report.results.find(({ failed }) => failed).failed = report.results[0].runs[0].paths[0].path = markup;
  const { title, text, elements, charts } = await render(t, report);
  t.equal(title, `pentaloop compare: ${markup}`);
  t.equal(text.split(markup).length - 1, 3);
  t.equal(elements, 0, 'nothing is injected, and nothing is loaded');
  t.match(text, report.recommendation.reason);

  const measured = report.results.filter(({ failed }) => !failed);
  t.same(
    charts.map(({ drawn }) => drawn),
    [true, true],
  );
  t.same(
    charts[0].datasets[0].data,
    measured.map(({ runs }) => runs[0].rate.median),
  );
  t.same(
    charts[1].datasets.map(({ label, data }) => [label, data]),
    measured.map(({ model, runs }) => [model, runs[1].percentiles.map(({ ms }) => ms)]),
  );
});
