// A page of any site can have a browser send requests to this server, in the name of its user.
import { certificateOf, type Fields } from './head.js';
import { Request } from './request.js';

/** Whether it has credentials of a kind that a browser adds by itself, which a bearer token is not. */
export function hasBrowserCredentials(request: Request): boolean {
  const authorization = request.header('authorization');
  if (authorization !== undefined && !/^bearer /i.test(authorization)) return true;
  return request.header('cookie') !== undefined || certificateOf(Request.textOf(request)) !== '';
}

export interface OriginWatch {
  readonly origin: string | undefined;
  wasRead: boolean;
}

const watches = new WeakMap<Request, OriginWatch>();

/** Notes whether the request's Origin is read, from the first call on. Other requests pay nothing for it. */
export function watchOrigin(request: Request): OriginWatch {
  const known = watches.get(request);
  if (known) return known;
  const watch = { origin: request.header('origin'), wasRead: false };
  watches.set(request, watch);
  if (watch.origin === undefined) return watch;
  // From here on, `header` looks into this object too.
  const headers: Fields = request.headers;
  let value: string | undefined = watch.origin;
  Object.defineProperty(headers, 'origin', {
    get() {
      watch.wasRead = true;
      return value;
    },
    set: (given: string | undefined) => (value = given),
  });
  return watch;
}
