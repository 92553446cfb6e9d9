import { cellCountOf, type Key, ONES, type Shape } from './keys.js';
import type { Table } from './table.js';

export interface Reading {
  shape: Shape;
  help: string;
  /** Whether a worker that has declared it is still there. */
  live: boolean;
  /** By their label values as JSON. */
  series: Map<string, { values: string[]; cells: number[] }>;
}

/** Adds a table to `readings`, which go by their shape. */
function addTable(table: Table, readings: Map<string, Reading>): void {
  const metrics = new Map<number, Reading>();
  const series = new Map<number, { shape: Shape; cells: number[] }>();
  const addCells = (sums: number[], record: number): void =>
    sums.forEach((_, at) => (sums[at] += table.cells[record + at]));
  // A record that is added meanwhile can be met without the one that it names.
  for (const record of table.records()) {
    const text = table.keyOf(record);
    const key = JSON.parse(text) as Key;
    if (key[0] === 'metric') {
      const reading = readings.get(text) ?? { shape: key[1], help: key[1].name, live: false, series: new Map() };
      readings.set(text, reading);
      metrics.set(record, reading);
    } else if (key[0] === 'h2Stream') {
      const sums = series.get(key[1]);
      if (!sums || (sums.shape.perWorker && table.cells[record + 1] !== table.epochOf(key[2]))) continue;
      addCells(sums.cells, record);
      if (sums.shape.type === 'counter') sums.cells[0] += Number(table.integers[record + ONES]);
    } else {
      const reading = metrics.get(key[1]);
      if (!reading) continue;
      if (key[0] === 'declared') {
        const live = table.cells[record] === table.epochOf(key[2]);
        if (live || !reading.live) Object.assign(reading, { help: key[3], live });
        continue;
      }
      const id = JSON.stringify(key[2]);
      const sums = reading.series.get(id) ?? { values: key[2], cells: Array(cellCountOf(reading.shape)).fill(0) };
      reading.series.set(id, sums);
      series.set(record, { shape: reading.shape, cells: sums.cells });
      addCells(sums.cells, record);
    }
  }
}

/** Sums every series. Where a reload has changed a metric's shape, the newest one that is still in use counts. */
export function readTables(tables: Table[]): Reading[] {
  const readings = new Map<string, Reading>();
  for (const table of tables) if (!table.isEmpty) addTable(table, readings);
  const byName = new Map<string, Reading>();
  for (const reading of readings.values()) {
    if (reading.live || !byName.get(reading.shape.name)?.live) byName.set(reading.shape.name, reading);
  }
  return [...byName.values()];
}
