// What the first copy has done as it started. It tells the others, so that they need not do it again.
import type { Endpoint } from '../../bridge/run.js';

export interface PathStep {
  action: string;
  /** The message and the properties of its error. */
  failure?: { message: string };
}

export interface PathFact {
  steps: PathStep[];
  /** A lock or a pid file. */
  isLock: boolean;
}

/** The outcome of a `listen()` or a `bind()`. */
export interface PortFact {
  key?: string;
  errno?: number;
  address?: Endpoint;
}

export const facts = {
  /** By call site: how long a copy that does not serve yet must have been idle before such a timer fires there. */
  timers: new Map<string, number>(),
  /** By absolute path. */
  paths: new Map<string, PathFact>(),
  /** By call site, and the number of the call there. */
  ports: new Map<string, PortFact>(),
};

export type Facts = typeof facts;
type FactOf<Kind extends keyof Facts> = Facts[Kind] extends Map<string, infer Fact> ? Fact : never;

let listener: (news: Partial<Facts>) => void = () => {};

export function onNews(next: typeof listener): void {
  listener = next;
}

/** In the first copy. */
export function note<Kind extends keyof Facts>(kind: Kind, key: string, fact: FactOf<Kind>): void {
  learn({ [kind]: new Map([[key, fact]]) });
}

export function learn(news: Partial<Facts>): void {
  for (const [kind, entries] of Object.entries(news)) {
    for (const [key, fact] of entries) (facts[kind as keyof Facts] as Map<string, unknown>).set(key, fact);
  }
  listener(news);
}
