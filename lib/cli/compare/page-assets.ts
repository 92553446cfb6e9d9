// The style sheet and the script of a report's page.
import { DARK, IS_DARK, LIGHT, THEME_STYLE } from '../page.js';

/** What fits on A4 and on Letter, within the margins. */
const PRINT_WIDTH_PX = 680;

/** On a narrow screen, each row of a table becomes a block in which every figure has its column's name. */
export const STYLE = `${THEME_STYLE}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 76rem; margin: 0 auto; padding: 1.25rem; }
h1, p, pre, figcaption, caption, tbody th { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; line-height: 1.25; margin: 0 0 .5rem; }
h2 { font-size: 1.2rem; margin: 1.5rem 0 0; break-after: avoid; }
caption, figcaption { font-weight: 600; text-align: left; padding: 1rem 0 .4rem; break-after: avoid; }
p { margin: .25rem 0; }
pre { background: var(--panel); margin: .5rem 0; padding: .5rem .75rem; white-space: pre-wrap; }
code { user-select: all; }
.failure { border-left: 3px solid var(--alarm); }
.quiet { color: var(--quiet); font-size: .875rem; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 26rem), 1fr)); gap: 0 2rem; }
figure { margin: 0; min-width: 0; break-inside: avoid; }
figure div { position: relative; }
table { border-collapse: collapse; width: 100%; font-size: .8125rem; font-variant-numeric: tabular-nums; }
caption { font-size: 15px; }
tr { border-top: 1px solid var(--line); break-inside: avoid; }
th, td { padding: .25rem .3rem; text-align: right; vertical-align: top; }
th:first-child { text-align: left; min-width: 6rem; max-width: 14rem; }
.path th { font-weight: 400; padding-left: 1rem; }
.path span { color: var(--quiet); }
@media screen and (max-width: 60rem) {
  table, caption, tbody, td { display: block; }
  thead { position: absolute; clip-path: inset(50%); width: 1px; height: 1px; overflow: hidden; }
  tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(5.25rem, 1fr)); padding: .25rem 0; }
  tbody th:first-child { grid-column: 1 / -1; max-width: none; font-size: 15px; padding-left: 0; }
  tr.path { margin-left: .75rem; }
  td { text-align: left; padding: .1rem .3rem .1rem 0; }
  td:empty { display: none; }
  td::before { content: attr(data-column); display: block; color: var(--quiet); }
}
@page { margin: 12mm; }
@media print {
  body { font-size: 10pt; padding: 0; }
  .quiet { font-size: 9pt; }
  .charts { display: block; }
  canvas { max-width: 100%; }
  table { font-size: 7pt; }
  th, td { padding: 2px; }
  th:first-child { max-width: 9rem; }
}`;

/**
 * A dataset's `ranges` become a band behind its line, or whiskers on its bars. A canvas knows nothing of CSS, so the
 * charts are drawn again for another theme, and for paper.
 */
export const DRAW = `
const eachRange = (chart, type, draw) => chart.data.datasets.forEach((dataset, index) => {
  if (chart.config.type !== type || !chart.isDatasetVisible(index)) return;
  const [along, across] = type === 'bar' ? ['y', 'x'] : ['x', 'y'];
  const marks = chart.getDatasetMeta(index).data;
  const pixelOf = (value) => chart.scales[across].getPixelForValue(value);
  chart.ctx.save();
  chart.ctx.beginPath();
  chart.ctx.fillStyle = draw(chart.ctx, dataset.ranges.map((range, at) => [marks[at][along], ...range.map(pixelOf)]), dataset);
  chart.ctx.fill();
  chart.ctx.restore();
});
Chart.register({
  id: 'ranges',
  beforeDatasetsDraw: (chart) => eachRange(chart, 'line', (ctx, ranges, { borderColor }) => {
    for (const [x, low] of ranges) ctx.lineTo(x, low);
    for (const [x, , high] of ranges.reverse()) ctx.lineTo(x, high);
    return borderColor + '26';
  }),
  afterDatasetsDraw: (chart) => eachRange(chart, 'bar', (ctx, ranges) => {
    for (const [y, low, high] of ranges) {
      ctx.rect(low, y - 0.75, high - low, 1.5);
      for (const end of [low, high]) ctx.rect(end - 0.75, y - 6, 1.5, 12);
    }
    return Chart.defaults.color;
  }),
});
const dark = matchMedia('${IS_DARK}');
let printing = false;
function drawAll() {
  const theme = dark.matches && !printing ? ${JSON.stringify(DARK)} : ${JSON.stringify(LIGHT)};
  Object.assign(Chart.defaults, { color: theme.text, borderColor: theme.line, responsive: !printing, devicePixelRatio: printing ? 2 : devicePixelRatio });
  for (const canvas of document.querySelectorAll('canvas')) {
    Chart.getChart(canvas)?.destroy();
    if (printing) Object.assign(canvas, { width: ${PRINT_WIDTH_PX}, height: canvas.parentNode.clientHeight });
    new Chart(canvas, JSON.parse(canvas.dataset.chart));
  }
}
dark.addEventListener('change', drawAll);
addEventListener('beforeprint', () => { printing = true; drawAll(); });
addEventListener('afterprint', () => { printing = false; drawAll(); });
drawAll();`;
