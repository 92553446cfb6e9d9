// A report as one page that loads nothing else.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { escapeHtml as escape } from '../page.js';
import type { Application } from './apply.js';
import { chartsOf, type Chart } from './charts.js';
import { outlineOf, type Row, type Table } from './outline.js';
import { DRAW, STYLE } from './page-assets.js';
import type { Report } from './report.js';

const CHART_KEY = 'Whiskers and bands reach from the best repeat to the worst.';
const QUIET = ' class="quiet"';

/** One element for each text. */
function each(tag: string, texts: string[], attributes = ''): string {
  return texts.map((text) => `<${tag}${attributes}>${escape(text)}</${tag}>`).join('');
}

/** Nothing if it has no parts. */
function section(id: string, title: string, parts: string[]): string {
  return parts.length > 0 ? `<section id="${id}">${each('h2', [title])}\n${parts.join('\n')}</section>` : '';
}

function figure({ title, summary, heightRem, config }: Chart, index: number): string {
  const id = `summary-${index}`;
  const described = `role="img" aria-label="${escape(title)}" aria-describedby="${id}"`;
  const canvas = `<canvas ${described} data-chart="${escape(JSON.stringify(config))}"></canvas>`;
  const parts = [
    each('figcaption', [title]),
    `<div style="height: ${Math.ceil(heightRem)}rem">${canvas}</div>`,
    each('p', [summary], `${QUIET} id="${id}"`),
  ];
  return `<figure>${parts.join('')}</figure>`;
}

/** The row of a path names its model too, since a reader may come upon it alone, or at the top of a sheet. */
function row({ entrant, path, cells }: Row, head: string[]): string {
  const name = path ? `${each('span', [entrant])} ${escape(path)}` : escape(entrant);
  const figures = head.map((column, at) => each('td', [cells.at(at) ?? ''], ` data-column="${escape(column)}"`));
  return `<tr${path ? ' class="path"' : ''}><th scope="row">${name}</th>${figures.join('')}</tr>`;
}

function table({ title, head, rows, notes }: Table): string {
  return `<table>${each('caption', [title])}
<thead><tr>${each('th', ['model', ...head], ' scope="col"')}</tr></thead>
<tbody>${rows.map((one) => row(one, head)).join('\n')}</tbody>
</table>${each('p', notes, QUIET)}`;
}

function chartLibrary(): string {
  const source = readFileSync(join(dirname(require.resolve('chart.js')), 'chart.umd.min.js'), 'utf8');
  return source.replace(/^\/\/# sourceMappingURL=.*$/m, '');
}

export function toHtml(report: Report, application?: Application): string {
  const { setting, key, tables, failures, verdict, reasons } = outlineOf(report);
  const figures = chartsOf(report).map(figure);
  const charts =
    figures.length > 0 ? [`<div class="charts">${figures.join('\n')}</div>`, each('p', [CHART_KEY], QUIET)] : [];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
${each('title', [`pentaloop compare: ${report.app}`])}
<style>${STYLE}</style>
<main>
${each('h1', [verdict])}
${each('p', reasons)}
${application ? `${each('p', [application.lead])}<pre>${each('code', [application.command])}</pre>` : ''}
${each('pre', failures, ' class="failure"')}
${each('p', [setting, ...key], QUIET)}
${section('charts', 'Charts', charts)}
${section('tables', 'All figures', tables.map(table))}
</main>
<script>${chartLibrary()}</script>
<script>${DRAW}</script>
</html>
`;
}
