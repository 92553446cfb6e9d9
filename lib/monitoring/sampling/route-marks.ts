// Calls each request's handlers through a function that stands for its route. So the route shows in V8's samples,
// of allocations too, and no clock is read.
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import type { Target } from '../callback-request.js';
import type { Requests } from '../culprit.js';

type Mark = <First, Second, Result>(
  call: (first: First, second: Second) => Result,
  first: First,
  second: Second,
) => Result;

/** No such file exists. A name among our own keeps a mark out of the reports of stalls. */
const MARK_FILE = join(__dirname, 'route-mark-');
/** Further routes share one name. */
const MOST_ROUTES = 500;
const OTHER = 'other routes';
const MOST_KNOWN_URLS = 1024;

/** They are kept, since V8 optimises each one anew. */
const marks: Mark[] = [];

export function markOf(route: number): Mark {
  const filename = MARK_FILE + route;
  return (marks[route] ??= runInThisContext('(call, first, second) => call(first, second)', { filename }) as Mark);
}

/** The route that a script of this name stands for. */
export const routeMarkedBy = (file: string): number | undefined =>
  file.startsWith(MARK_FILE) ? Number(file.slice(MARK_FILE.length)) : undefined;

/** Numbers the routes that a thread is asked for. */
export class SeenRoutes {
  private readonly numbers = new Map<string, number>();
  private readonly examples: (Target | undefined)[] = [];
  private readonly byUrl = new Map<string, { method: string; route: number }>();

  constructor(private readonly requests: Requests) {}

  of(method: string, url: string): number {
    const known = this.byUrl.get(url);
    if (known?.method === method) return known.route;
    const target = { method, url };
    const route = this.named(this.requests.routeOf(target)?.name ?? OTHER, target);
    if (this.byUrl.size >= MOST_KNOWN_URLS) this.byUrl.clear();
    this.byUrl.set(url, { method, route });
    return route;
  }

  named(name: string, example?: Target): number {
    const known = this.numbers.get(name);
    if (known !== undefined) return known;
    if (this.numbers.size >= MOST_ROUTES && name !== OTHER) return this.named(OTHER);
    this.numbers.set(name, this.examples.length);
    return this.examples.push(example) - 1;
  }

  /** They are asked for again, since a program's router is found only within its first request. */
  names(): string[] {
    return Array.from(this.numbers, ([name, route]) => {
      const example = this.examples[route];
      return (example && this.requests.routeOf(example)?.name) ?? name;
    });
  }
}
