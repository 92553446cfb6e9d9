export interface MetricOptions<Label extends string = string> {
  /** Default: the name. */
  help?: string;
  labels?: readonly Label[];
  /** How many sets of label values it keeps. Further ones count with every label as `(other)`. Default: 1,000. */
  maxSeries?: number;
}

export interface GaugeOptions<Label extends string = string> extends MetricOptions<Label> {
  /** Each worker has a value of its own, which ends with it, and the page shows their sum. Default: false. */
  perWorker?: boolean;
}

export interface HistogramOptions<Label extends string = string> extends MetricOptions<Label> {
  /** Upper bounds, rising. Default: from 0.005 to 10, which suits seconds. */
  buckets?: readonly number[];
}

/** A label that is left out is empty. A value is cut to 200 characters. */
export type MetricLabels<Label extends string> = { readonly [Name in Label]?: string | number | boolean };

export interface Counter<Label extends string = string> {
  inc(by?: number): void;
  inc(labels: MetricLabels<Label>, by?: number): void;
}

export interface Gauge<Label extends string = string> extends Counter<Label> {
  dec(by?: number): void;
  dec(labels: MetricLabels<Label>, by?: number): void;
  set(value: number): void;
  set(labels: MetricLabels<Label>, value: number): void;
}

export interface Histogram<Label extends string = string> {
  observe(value: number): void;
  observe(labels: MetricLabels<Label>, value: number): void;
}
