// A report as one page that loads nothing else.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { chartsOf, type Chart } from './charts.js';
import { outlineOf, type Table } from './outline.js';
import type { Report } from './report.js';

const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 70rem; margin: 0 auto; padding: 1.25rem; }
h1 { font-size: 1.6rem; margin: 0 0 .25rem; }
h2, figcaption { font-size: 1rem; font-weight: 600; margin: 1.25rem 0 .4rem; }
figcaption::first-letter { text-transform: uppercase; }
p { margin: .25rem 0; overflow-wrap: anywhere; }
.quiet { color: #566070; font-size: .875rem; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 26rem), 1fr)); gap: 0 2rem; }
figure { margin: 0; min-width: 0; }
figure div { position: relative; height: 19rem; }
.scrolls { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: .875rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .5rem; border-bottom: 1px solid #dfe3e8; text-align: right; white-space: pre; }
th:first-child, td:first-child { text-align: left; }
pre { background: #fdf0ef; border-left: 3px solid #b42318; padding: .5rem .75rem; white-space: pre-wrap; overflow-wrap: anywhere; }`;

/** A dataset's `ranges` become a band behind its line, or whiskers on its bars. */
const DRAW = `
const eachRange = (chart, type, draw) => chart.data.datasets.forEach((dataset, index) => {
  if (chart.config.type !== type || !chart.isDatasetVisible(index)) return;
  const { ctx, scales: { y } } = chart;
  const marks = chart.getDatasetMeta(index).data;
  ctx.save();
  ctx.beginPath();
  draw(ctx, dataset.ranges.map((range, at) => [marks[at].x, ...range.map((end) => y.getPixelForValue(end))]), dataset);
  ctx.restore();
});
Chart.register({
  id: 'ranges',
  beforeDatasetsDraw: (chart) => eachRange(chart, 'line', (ctx, ranges, { borderColor }) => {
    for (const [x, low] of ranges) ctx.lineTo(x, low);
    for (const [x, , high] of ranges.reverse()) ctx.lineTo(x, high);
    ctx.fillStyle = borderColor + '26';
    ctx.fill();
  }),
  afterDatasetsDraw: (chart) => eachRange(chart, 'bar', (ctx, ranges) => {
    for (const [x, low, high] of ranges) {
      ctx.rect(x - 0.75, high, 1.5, low - high);
      for (const end of [low, high]) ctx.rect(x - 7, end - 0.75, 14, 1.5);
    }
    ctx.fillStyle = '#1c2430';
    ctx.fill();
  }),
});
for (const canvas of document.querySelectorAll('canvas')) new Chart(canvas, JSON.parse(canvas.dataset.chart));`;

const KEY = 'Whiskers and bands reach from the best repeat to the worst.';

const escape = (text: string): string => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/** One element for each text. */
function each(tag: string, texts: string[], attributes = ''): string {
  return texts.map((text) => `<${tag}${attributes}>${escape(text)}</${tag}>`).join('');
}

function figure({ title, config }: Chart): string {
  const canvas = `<canvas role="img" aria-label="${escape(title)}" data-chart="${escape(JSON.stringify(config))}"></canvas>`;
  return `<figure>${each('figcaption', [title])}<div>${canvas}</div></figure>`;
}

function table({ title, head, rows, notes }: Table): string {
  const lines = [each('th', head), ...rows.map((row) => each('td', row))]
    .map((cells) => `<tr>${cells}</tr>\n`)
    .join('');
  return `${each('h2', [title])}<div class="scrolls"><table>${lines}</table></div>${each('p', notes, ' class="quiet"')}`;
}

function chartLibrary(): string {
  const source = readFileSync(join(dirname(require.resolve('chart.js')), 'chart.umd.min.js'), 'utf8');
  return source.replace(/^\/\/# sourceMappingURL=.*$/m, '');
}

export function toHtml(report: Report): string {
  const { setting, tables, failures, verdict, reasons } = outlineOf(report);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
${each('title', [`pentaloop compare: ${report.app}`])}
<style>${STYLE}</style>
${each('h1', [verdict])}
${each('p', reasons)}
${each('p', [`${setting} ${KEY}`], ' class="quiet"')}
${each('pre', failures)}
<div class="charts">${chartsOf(report).map(figure).join('\n')}</div>
${tables.map(table).join('\n')}
<script>${chartLibrary()}</script>
<script>${DRAW}</script>
</html>
`;
}
