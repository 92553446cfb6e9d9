import { routeName } from '../monitoring/route-names.js';
import { report as say } from '../report.js';
import type { RequestHead } from '../types/app.js';

/** For a reply that fails on its way. `begun` says that it is too late for another. */
export type OnError = (error: unknown, begun: boolean) => void;

export function report(request: Pick<RequestHead, 'method' | 'path'>, error: unknown): void {
  say('%s failed:', routeName(request), error);
}
