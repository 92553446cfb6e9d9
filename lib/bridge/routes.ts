// The loop's own matching of paths: see native/codec/routes.h and path.h.
import { nativePart } from './addon.js';

export interface RouteTable {
  /** Routes are numbered as they are added. Returns -1, or the number of one that matches just the same requests. */
  add(method: string, pattern: string): number;
  /** A route's number, or -1. */
  find(method: string, url: string): number;
  tableVersion(): number;
}

export const routes = nativePart<{
  createRouteTable(): RouteTable;
  canonicalPath(url: string): string;
  /** What a request with these header lines gets of a body: see native/codec/conditions.h. */
  selectPart(
    lines: string,
    etag: string,
    lastModified: string,
    size: number,
    takesRanges: boolean,
  ): { status: number; start: number; length: number };
}>('routes');
