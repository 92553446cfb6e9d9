import { isDeepStrictEqual } from 'node:util';
import { codedError } from '../errors.js';
import type { Shape } from '../monitoring/metrics/keys.js';
import type { LabelValues, Metric } from '../monitoring/metrics/metric.js';
import type { Counter, Gauge, GaugeOptions, Histogram, HistogramOptions, MetricOptions } from '../types/metrics.js';
import { checkInteger, checkKeys, checkText, invalid } from './checks.js';

const NAME = /^(?!pentaloop_)[a-zA-Z_:][\w:]{0,199}$/;
const LABEL = /^(?!__)[a-zA-Z_]\w{0,99}$/;
const KEYS = ['help', 'labels', 'maxSeries'];
const MAX_LABELS = 16;
const MAX_BUCKETS = 100;
/** In seconds, as in Prometheus's own clients. */
const DEFAULT_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** By each name that a metric takes on the page. */
const declared = new Map<string, Metric>();

function checkLabels(name: string, labels: unknown, type: Shape['type']): string[] {
  const isLabel = (label: unknown, at: number, all: unknown[]): boolean =>
    typeof label === 'string' && LABEL.test(label) && all.indexOf(label) === at;
  if (!Array.isArray(labels) || labels.length > MAX_LABELS || !labels.every(isLabel)) {
    throw invalid(`the labels of ${name}`, `up to ${MAX_LABELS} different names of letters, digits and _`, labels);
  }
  if (type === 'histogram' && labels.includes('le')) throw invalid(`the labels of ${name}`, 'other than le', labels);
  return [...(labels as string[])];
}

function checkBuckets(name: string, buckets: unknown): number[] {
  const rises = (bound: number, at: number, all: number[]): boolean =>
    Number.isFinite(bound) && (at === 0 || bound > all[at - 1]);
  if (Array.isArray(buckets) && buckets.length <= MAX_BUCKETS && buckets.every(rises))
    return [...(buckets as number[])];
  throw invalid(`the buckets of ${name}`, `up to ${MAX_BUCKETS} finite numbers in rising order`, buckets);
}

function declare(type: Shape['type'], name: string, options: GaugeOptions & HistogramOptions, more: string[]): Metric {
  if (typeof name !== 'string' || !NAME.test(name)) {
    throw invalid("a metric's name", 'of letters, digits and _, and begin with neither a digit nor pentaloop_', name);
  }
  checkKeys(name, options, [...KEYS, ...more]);
  const { help = name, labels = [], maxSeries = 1000, buckets = DEFAULT_BUCKETS, perWorker = false } = options;
  if (typeof perWorker !== 'boolean') throw invalid(`perWorker of ${name}`, 'true or false', perWorker);
  checkText(`the help of ${name}`, help);
  checkInteger(`maxSeries of ${name}`, maxSeries, 1, 100_000);
  const shape: Shape = {
    name,
    type,
    labels: checkLabels(name, labels, type),
    buckets: type === 'histogram' ? checkBuckets(name, buckets) : [],
    perWorker,
  };
  const taken = type === 'histogram' ? [name, `${name}_bucket`, `${name}_sum`, `${name}_count`] : [name];
  const earlier = taken.map((each) => declared.get(each)).find(Boolean);
  if (earlier && isDeepStrictEqual(earlier.shape, shape)) return earlier;
  if (earlier) {
    const message = `${name} clashes with the ${earlier.shape.type} ${earlier.shape.name}, which is declared otherwise`;
    throw codedError('ERR_INVALID_OPTION', message);
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- an app without metrics does not load them
  const { Metric } = require('../monitoring/metrics/metric.js') as typeof import('../monitoring/metrics/metric.js');
  const metric = new Metric(shape, help.trim() || name, maxSeries);
  for (const each of taken) declared.set(each, metric);
  return metric;
}

/** Methods take their labels first, or leave them out. */
type First = LabelValues | number | undefined;

function recordOf(metric: Metric, first: First): number {
  return metric.recordOf(typeof first === 'object' ? (first ?? undefined) : undefined);
}

/** One NaN would spoil a sum for as long as the server runs. */
function amountOf(metric: Metric, first: First, second: number | undefined, usual?: number): number {
  const given = typeof first === 'object' || first === undefined ? second : first;
  const amount = given === undefined ? usual : given;
  if (Number.isFinite(amount)) return amount as number;
  throw invalid(`a value of ${metric.shape.name}`, 'a finite number', amount);
}

/** A number that only grows, summed over all workers. */
export function counter<Label extends string = never>(
  name: string,
  options: MetricOptions<Label> = {},
): Counter<Label> {
  const metric = declare('counter', name, options, []);
  const ones = metric.ones();
  return {
    inc(first?: First, second?: number): void {
      if (ones && first === undefined && second === undefined) return void (ones[0] += 1n);
      const by = amountOf(metric, first, second, 1);
      if (by < 0) throw invalid(`the step of ${name}`, '0 or more', by);
      metric.add(recordOf(metric, first), 0, by);
    },
  };
}

/** A number that goes up and down. All workers change the same one, unless it is `perWorker`. */
export function gauge<Label extends string = never>(name: string, options: GaugeOptions<Label> = {}): Gauge<Label> {
  const metric = declare('gauge', name, options, ['perWorker']);
  const stepper = (sign: number) =>
    function step(first?: First, second?: number): void {
      const by = amountOf(metric, first, second, 1);
      metric.add(recordOf(metric, first), 0, sign * by);
    };
  return {
    inc: stepper(1),
    dec: stepper(-1),
    set(first: First, second?: number): void {
      const value = amountOf(metric, first, second);
      metric.table.cells[Math.abs(recordOf(metric, first))] = value;
    },
  };
}

/** Counts values by size, over all workers. */
export function histogram<Label extends string = never>(
  name: string,
  options: HistogramOptions<Label> = {},
): Histogram<Label> {
  const metric = declare('histogram', name, options, ['buckets']);
  const { buckets } = metric.shape;
  return {
    observe(first: First, second?: number): void {
      const value = amountOf(metric, first, second);
      const record = recordOf(metric, first);
      let bucket = 0;
      while (bucket < buckets.length && value > buckets[bucket]) bucket++;
      metric.add(record, bucket, 1);
      metric.add(record, buckets.length + 1, value);
    },
  };
}
