// What reports and log lines call a request. Its path may hold a user's name or a token, so they never show that.
import { METHODS } from 'node:http';
import { routeRegistry } from '../bridge/route-registry.js';
import { routes } from '../bridge/routes.js';
import type { RequestHead } from '../types/app.js';
import { partsOf } from './patterns.js';

type Asked = Pick<RequestHead, 'method' | 'path'>;

/** A client may send any word as its method. */
const withMethod = (method: string, path: string): string => (METHODS.includes(method) ? `${method} ${path}` : path);

export class RouteNames {
  private readonly table = routes.createRouteTable();

  /** `memory` is that of the server's counters, and `keys` are those of the app's `routes`. */
  constructor(
    private readonly memory: ArrayBuffer,
    private readonly keys: string[],
  ) {
    for (const key of keys) this.table.add(...partsOf(key));
  }

  /** The key of the request's route, or else its method and its router's pattern, or the shape of its path. */
  of({ method, path }: Asked): string {
    if (!path.startsWith('/')) return withMethod(method, '*');
    return (
      this.keys[this.table.find(method, path)] ??
      withMethod(method, routeRegistry.nameOfPath(this.memory, method, path))
    );
  }
}

let ofThread: RouteNames | undefined;

export function nameRoutesBy(names: RouteNames): void {
  ofThread = names;
}

/** For a log line, by the routes of the app that this thread runs. */
export const routeName = (asked: Asked): string => ofThread?.of(asked) ?? withMethod(asked.method, '*');
