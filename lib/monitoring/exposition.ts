// Prometheus's text format, version 0.0.4.
import { BOUNDS_US, type Durations } from '../bridge/counters.js';

export type Labels = Record<string, string | number>;
export type Series<Value> = [Labels, Value][];

const PREFIX = 'pentaloop_';

const escaped = (text: string, special: RegExp): string => text.replace(special, '\\$&').replaceAll('\n', '\\n');

export function line(name: string, labels: Labels, value: number): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(String(text), /[\\"]/g)}"`);
  return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

export function family(name: string, type: string, help: string, lines: string[]): string {
  if (lines.length === 0) return '';
  return `# HELP ${name} ${escaped(help, /\\/g)}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

/** `counts` has one for each of `bounds`, and one for what is past them all. */
export function histogramLines(name: string, labels: Labels, bounds: number[], counts: number[], sum: number): string {
  let total = 0;
  const buckets = counts.map((count, index) =>
    line(`${name}_bucket`, { ...labels, le: bounds[index] ?? '+Inf' }, (total += count)),
  );
  return [...buckets, line(`${name}_sum`, labels, sum), line(`${name}_count`, labels, total)].join('');
}

/** One of the server's own: a counter if its name ends in `_total`, and else a gauge. */
export function metric(name: string, help: string, series: Series<number> | number): string {
  const all: Series<number> = typeof series === 'number' ? [[{}, series]] : series;
  const lines = all.map((each) => line(PREFIX + name, ...each));
  return family(PREFIX + name, name.endsWith('_total') ? 'counter' : 'gauge', help, lines);
}

export function histogram(name: string, help: string, series: Series<Durations>): string {
  const bounds = BOUNDS_US.map((us) => us / 1e6);
  const lines = series.map(([labels, { sumUs, counts }]) =>
    histogramLines(PREFIX + name, labels, bounds, counts, sumUs / 1e6),
  );
  return family(PREFIX + name, 'histogram', help, lines);
}
