import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import type { Request } from '../../runtime/request/request.js';

const TWO_DOTS = /(?:\.|%2e){2}/i;
const CLIMB = /(?:^|\/)\.\.\//;

/**
 * Whether a handler's path leads to where a `..` in the request's URL points, as `join('uploads', req.params.name)`
 * does for `../secret`. The path alone does not tell: `join` leaves no `..` in it, and an app may have its own.
 */
export function followsClimb(path: string, request: Request): boolean {
  if (!TWO_DOTS.test(request.url)) return false;
  const reached = posix.resolve('/', path);
  return [unescape(request.path), ...Object.values(request.params), ...request.query.values()].some((value) => {
    const target = posix.resolve('/', value);
    return CLIMB.test(value) && target !== '/' && reached.includes(target);
  });
}
