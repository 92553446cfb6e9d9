// The loop's own matching of paths: see native/codec/routes.h and path.h.
import type { Encoding } from '../types/options.js';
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
  /** Those that an Accept-Encoding puts before the plain body, the best first. */
  rankEncodings(accepted: string, offered: readonly Encoding[]): Encoding[];
  /**
   * The head and the part of a file that the loop would send, or a status by which it would refuse. `fd` may be
   * -errno. See native/http/files/file_request.h.
   */
  describeOpenFile(
    fd: number,
    status: number,
    headers: string,
    type: string,
    conditions: string,
    isGet: boolean,
  ): { status: number; headers: Buffer; start: number; length: number } | number;
}>('routes');
