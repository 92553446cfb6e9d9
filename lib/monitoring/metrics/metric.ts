import { threadId } from 'node:worker_threads';
import { codedError } from '../../errors.js';
import { report } from '../../report.js';
import { describe } from '../../values.js';
import { cellCountOf, keyText, ONES, type Shape } from './keys.js';
import { ownPlace } from './place.js';
import { Table } from './table.js';

/** Every label of the series that takes what is past `maxSeries`. */
const OTHER = '(other)';
const MAX_VALUE_LENGTH = 200;
/** How full the table may be for each kind of record, so that the more needed ones still find room. */
const LANE_SHARE = 0.6;
const SERIES_SHARE = 0.9;

export type LabelValues = Readonly<Record<string, unknown>>;
/** A level for each label, and a record at the last. */
type Tree = Map<unknown, Tree | number>;

let opened: { table: Table; h2Stream: number | undefined } | undefined;

function open(): NonNullable<typeof opened> {
  const place = ownPlace();
  return { table: new Table(place.fd), h2Stream: place.threadId === threadId ? place.h2Stream : undefined };
}

/** Finds the cells for a metric's label values. A record is negative if other threads write to it too. */
export class Metric {
  readonly table: Table;
  private readonly h2Stream: number | undefined;
  private readonly record: number;
  private readonly tree: Tree = new Map();
  /** Many values can have one series: 1 and '1', or long ones that begin alike. */
  private cacheRoom: number;
  private unlabelled = 0;
  private other = 0;

  constructor(
    readonly shape: Shape,
    help: string,
    private readonly maxSeries: number,
  ) {
    ({ table: this.table, h2Stream: this.h2Stream } = opened ??= open());
    this.cacheRoom = 2 * maxSeries;
    const h2Stream = this.h2Stream ?? 0;
    this.record = this.needed(this.table.intern(keyText('metric', shape), 1));
    const declared = this.needed(this.table.intern(keyText('declared', this.record, h2Stream, help), 1));
    this.table.cells[declared] = this.table.epochOf(h2Stream);
    // So that it shows as 0 before its first use.
    if (shape.labels.length === 0) this.recordOf(undefined);
  }

  recordOf(labels: LabelValues | undefined): number {
    if (labels === undefined) return (this.unlabelled ||= this.lookUp({}) || this.overflow());
    const names = this.shape.labels;
    for (const name in labels) if (!names.includes(name)) throw this.unknown(name);
    if (names.length === 0) return this.unlabelled;
    let node: Tree | number | undefined = this.tree;
    for (let at = 0; at < names.length && node !== undefined; at++) node = (node as Tree).get(labels[names[at]]);
    return (node as number | undefined) ?? this.learn(labels);
  }

  /** For a counter without labels: an integer that counts with it, since adding to one costs a fraction as much. */
  ones(): BigInt64Array | undefined {
    return this.unlabelled > 0 ? this.table.integers.subarray(this.unlabelled + ONES).subarray(0, 1) : undefined;
  }

  add(record: number, cell: number, amount: number): void {
    if (record > 0) this.table.cells[record + cell] += amount;
    else this.table.add(cell - record, amount);
  }

  private learn(labels: LabelValues): number {
    const record = this.lookUp(labels);
    if (!record) return this.overflow();
    const values = this.shape.labels.map((name) => labels[name]);
    const isSmall = (value: unknown): boolean => typeof value !== 'object' && String(value).length <= MAX_VALUE_LENGTH;
    if (this.cacheRoom === 0 || !values.every(isSmall)) return record;
    this.cacheRoom--;
    const last = values.pop();
    let node = this.tree;
    for (const value of values) node = (node.get(value) ?? node.set(value, new Map()).get(value)) as Tree;
    node.set(last, record);
    return record;
  }

  /** 0 if there is no room for another series. */
  private lookUp(labels: LabelValues): number {
    const { table, shape, record } = this;
    const values = shape.labels.map((name) => `${labels[name] ?? ''}`.slice(0, MAX_VALUE_LENGTH).toWellFormed());
    const key = keyText('series', record, values);
    const found = table.find(key);
    if (found) return this.ownPart(found);
    if (table.cells[record] >= this.maxSeries) return 0;
    const added = table.intern(key, cellCountOf(shape), SERIES_SHARE, () => table.add(record, 1));
    return added && this.ownPart(added);
  }

  private overflow(): number {
    if (this.other) return this.other;
    const { name, labels } = this.shape;
    const values = labels.map(() => OTHER);
    const onFull = (): void =>
      report('the metric %s has no room for more series, and counts them as "%s"', name, OTHER);
    const series = this.table.intern(keyText('series', this.record, values), cellCountOf(this.shape), 1, onFull);
    return (this.other = this.ownPart(this.needed(series)));
  }

  private ownPart(series: number): number {
    const { table, h2Stream, shape } = this;
    if (h2Stream === undefined || (shape.type === 'gauge' && !shape.perWorker)) return -series;
    const count = cellCountOf(shape);
    const own = table.intern(keyText('h2Stream', series, h2Stream), count + 2, shape.perWorker ? 1 : LANE_SHARE);
    if (!own) return -series;
    // A counter goes on from where the stream's last writer stopped.
    if (shape.perWorker && table.cells[own + count] !== table.epochOf(h2Stream)) table.cells[own] = 0;
    table.cells[own + count] = table.epochOf(h2Stream);
    return own;
  }

  private needed(record: number): number {
    if (record) return record;
    throw codedError('ERR_METRICS_FULL', `There is no room left for the metric ${this.shape.name}`);
  }

  private unknown(label: string): Error {
    const { name, labels } = this.shape;
    const known = labels.length > 0 ? `it has ${labels.join(', ')}` : 'it has none';
    return codedError('ERR_INVALID_OPTION', `${name} has no label ${describe(label)}; ${known}`);
  }
}
