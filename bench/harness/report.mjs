// Results as Markdown.
import { cpus, release, type } from 'node:os';

/** @typedef {import('./types.mjs').CaseResult} CaseResult */

const HEADINGS = {
  rate: 'per second',
  p50Ms: 'p50 ms',
  p90Ms: 'p90 ms',
  p99Ms: 'p99 ms',
  p999Ms: 'p99.9 ms',
  userUs: 'user µs each',
  systemUs: 'system µs each',
  cpuUs: 'CPU µs each',
};

const rounded = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
});

/** @type {(value: number | undefined) => string} */
const show = (value) => (Number.isFinite(value) ? rounded.format(value) : '–');

/** @type {(head: string[], rows: string[][]) => string} */
const table = (head, rows) => [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |\n`).join('');

/** @type {(row: import('./types.mjs').Row | undefined, metric: string) => number[]} */
const sorted = (row, metric) =>
  (row?.samples ?? [])
    .map((sample) => sample[metric])
    .filter(Number.isFinite)
    .sort((a, b) => a - b);

/** @type {(values: number[]) => number} NaN for none */
const median = (values) => (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;

/** @type {(result: CaseResult, metric: string) => string} */
const heading = (result, metric) => result.columns?.[metric] ?? HEADINGS[metric] ?? metric;

/**
 * @param {import('./scenario.mjs').Settings} settings
 * @returns {string}
 */
export function describeMachine({ durationMs, repeats }) {
  const machine = `${cpus()[0].model.trim()}, ${cpus().length} CPUs, ${type()} ${release()}, Node ${process.version}`;
  return `${machine}. Medians of ${repeats} × ${durationMs} ms; ± is half the range.\n`;
}

/** @type {(result: CaseResult, subject: string, metric: string, peer?: string) => number} */
function figureOf({ rows, together }, subject, metric, peer) {
  const [own, other] = [subject, peer].map((name) => rows.find((row) => row.subject === name));
  if (!peer) return median(sorted(own, metric));
  if (!together) return median(sorted(own, metric)) / median(sorted(other, metric));
  const samples = own?.samples.map((sample, at) => ({ ratio: sample[metric] / other?.samples[at]?.[metric] }));
  return median(sorted({ samples }, 'ratio'));
}

/**
 * @param {CaseResult[]} results
 * @returns {string} empty if they have no targets
 */
export function describeTargets(results) {
  const lines = results.flatMap((result) =>
    (result.targets ?? []).map(({ subject, metric, peer, atLeast, atMost }) => {
      const value = figureOf(result, subject, metric, peer);
      const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
      const bounds = [atLeast !== undefined && `≥ ${atLeast}`, atMost !== undefined && `≤ ${atMost}`].filter(Boolean);
      const verdict = bounds.length === 0 ? '–' : met ? 'met' : '**missed**';
      return [
        result.name,
        `${subject}, ${heading(result, metric)}`,
        bounds.length === 0 ? `none; against ${peer}` : bounds.join(' and ') + (peer ? `× ${peer}` : ''),
        show(value) + (peer && Number.isFinite(value) ? '×' : ''),
        Number.isNaN(value) ? 'not measured' : verdict,
      ];
    }),
  );
  return lines.length > 0 ? table(['case', 'measure', 'target', 'measured', 'verdict'], lines) : '';
}

/**
 * @param {CaseResult} result
 * @returns {string}
 */
export function describeCase(result) {
  const measured = result.rows.filter((row) => row.samples.length > 0);
  const metrics = Object.keys(result.columns ?? Object.assign({}, ...measured.flatMap((row) => row.samples)));
  const lines = measured.map((row) => [
    row.subject,
    ...metrics.map((metric, index) => {
      const values = sorted(row, metric);
      // A median would hide errors that came in one repeat only.
      if (metric === 'errors') return show(values.reduce((sum, value) => sum + value, 0));
      const spread = (50 * (values.at(-1) - values[0])) / Math.abs(median(values));
      return show(median(values)) + (index === 0 && values.length > 1 && spread >= 0 ? ` ±${spread.toFixed(0)}%` : '');
    }),
  ]);
  const notes = result.rows
    .filter((row) => row.skipped ?? row.failed)
    .map((row) => `- ${row.subject} ${row.failed ? `**failed**: ${row.failed}` : `was skipped: ${row.skipped}`}\n`);
  const server = result.together ? 'all servers at once on one core' : 'server on one core';
  return [
    `## ${result.title}\n`,
    `\`${result.name}\`, ${result.cores === 'shared' ? 'everything on the same two cores' : server}.\n`,
    lines.length > 0 && table(['subject', ...metrics.map((metric) => heading(result, metric))], lines),
    notes.join(''),
    describeTargets([result]),
  ]
    .filter(Boolean)
    .join('\n');
}
