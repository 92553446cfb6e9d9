// The app's own part of /metrics.
import type { Counters } from '../bridge/counters.js';
import { type Reading, readTables } from './metrics/read.js';
import { Table } from './metrics/table.js';
import { family, histogramLines, line } from './exposition.js';
import type { WorkerList } from './worker-list.js';

function textOf({ shape: { name, type, labels, buckets }, help, series }: Reading): string {
  const lines = [...series.values()].map(({ values, cells }) => {
    const named = Object.fromEntries(labels.map((label, at) => [label, values[at]]));
    if (type !== 'histogram') return line(name, named, cells[0]);
    return histogramLines(name, named, buckets, cells.slice(0, -1), cells[cells.length - 1]);
  });
  return family(name, type, help, lines);
}

/** By the counters of the server that shows them, since a descriptor's number means nothing once that has closed. */
const mapped = new WeakMap<Counters, Map<number, Table>>();

export function ofApp(counters: Counters, { metricTables }: WorkerList): string[] {
  const tables = mapped.get(counters) ?? new Map<number, Table>();
  mapped.set(counters, tables);
  for (const fd of metricTables) if (!tables.has(fd)) tables.set(fd, new Table(fd));
  return readTables([...tables.values()]).map(textOf);
}
