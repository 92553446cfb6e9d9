// Prometheus's text format, version 0.0.4.
import { BOUNDS_US, type Durations } from '../bridge/counters.js';

export type Labels = Record<string, string | number>;
export type Series<Value> = [Labels, Value][];

function line(name: string, labels: Labels, value: number): string {
  const pairs = Object.entries(labels).map(
    ([label, text]) => `${label}="${String(text).replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`,
  );
  return `pentaloop_${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

function family(name: string, type: string, help: string, lines: string[]): string {
  if (lines.length === 0) return '';
  return `# HELP pentaloop_${name} ${help}\n# TYPE pentaloop_${name} ${type}\n${lines.join('')}`;
}

/** A counter if its name ends in `_total`, and else a gauge. */
export function metric(name: string, help: string, series: Series<number> | number): string {
  const lines = typeof series === 'number' ? [line(name, {}, series)] : series.map((each) => line(name, ...each));
  return family(name, name.endsWith('_total') ? 'counter' : 'gauge', help, lines);
}

export function histogram(name: string, help: string, series: Series<Durations>): string {
  const lines = series.flatMap(([labels, { sumUs, counts }]) => {
    let total = 0;
    const buckets = counts.map((count, index) => {
      const le = index < BOUNDS_US.length ? BOUNDS_US[index] / 1e6 : '+Inf';
      return line(`${name}_bucket`, { ...labels, le }, (total += count));
    });
    return [...buckets, line(`${name}_sum`, labels, sumUs / 1e6), line(`${name}_count`, labels, total)];
  });
  return family(name, 'histogram', help, lines);
}
