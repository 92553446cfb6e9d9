// Whose a stall is, outside a handler's call. Each kind of evidence may say nothing, but must not name a request that
// was only kept waiting.
import { claimCallback, type Followed, followRequests, runningRequest } from '../runtime/running-request.js';
import { clearTimeout, setTimeout } from '../timers.js';
import { isInInterval, requestsOfCallback, type Target } from './callback-request.js';
import { type Frame, isOfApp, isOfProgram } from './frames.js';
import type { Handlers } from './handlers.js';
import { isNamed } from './patterns.js';
import type { Handled } from './routers.js';

export interface Route {
  name: string;
  /** In the registry, if that is known. */
  number?: number;
  /** By which it can be named again, once the program's source has been read. */
  request?: Target;
}

/** What `run` and `serve` each know of a thread's requests. */
export interface Requests {
  routeOf(request: Target | Followed): Route | undefined;
  /** If the value is a request of pentaloop's own. */
  ownIn?: (value: object) => Target | undefined;
  underWay(): { route: Route | undefined; isAnswered(): boolean }[];
}

/** Calls back once, within LONGEST_WAIT_MS of the stall's end. */
export type LaterRoute = (onKnown: (route: Route | undefined) => void) => void;

const LONGEST_WAIT_MS = 1000;
/** What one of these calls or awaits is some request's work. */
const FRAMEWORK =
  /\/node_modules\/(@nestjs\/core|@apollo\/server|@trpc\/server|@koa\/router|koa|hono|fastify|next|express|router)\//;

function onlyOne(routes: (Route | undefined)[]): Route | undefined {
  return new Set(routes.map((route) => route?.name)).size === 1 ? routes[0] : undefined;
}

function underWayAt(routes: Handled[], requests: Requests): Route | undefined {
  const all = requests.underWay().map(({ route }) => route);
  return onlyOne(all.filter((route) => route && routes.some((each) => isNamed(each, route.name))));
}

/** By the handlers on the stack, and those that await it. The outermost decides, as it may call another's listener. */
function byHandler(frames: Frame[], handlers: Handlers, requests: Requests): Route | undefined {
  let routes: Handled[] = [];
  for (const frame of frames.toReversed()) {
    const here = handlers.routesAt(frame).filter(({ pattern }) => pattern !== undefined);
    const narrower = routes.length === 0 ? here : routes.filter((route) => here.includes(route));
    if (narrower.length > 0) routes = narrower;
  }
  const known = underWayAt(routes, requests);
  if (known || routes.length !== 1) return known;
  // Its request has been answered, or its client has left. A function without parameters could be a timer's too.
  const [{ method, pattern = '', handlers: own }] = routes;
  const takesRequest = own.every(({ length }) => length > 0);
  return method && takesRequest ? requests.routeOf({ method, url: pattern }) : undefined;
}

/** By the reply that comes of the rest of the stalled callback, or of what that goes on to start. */
function byReply(requests: Requests, isPlausible: (route: Route) => boolean): LaterRoute {
  return (onKnown) => {
    const stall = { route: -1, done: false };
    let waiting = requests.underWay();
    const end = (route?: Route): void => {
      stall.done = true;
      clearTimeout(timer);
      onKnown(route && isPlausible(route) ? route : undefined);
      stop();
    };
    const stop = followRequests((from, to) => {
      if (stall.done || (from !== stall && to !== stall)) return;
      const answered = waiting.filter((each) => each.isAnswered());
      waiting = waiting.filter((each) => !answered.includes(each));
      if (from === stall && answered.length > 0) end(onlyOne(answered.map(({ route }) => route)));
    });
    let timer: NodeJS.Timeout | undefined;
    claimCallback(stall, () => (timer = stall.done ? undefined : setTimeout(end, LONGEST_WAIT_MS).unref()));
  };
}

const routeOfFollowed = (followed: Followed | undefined, requests: Requests): Route | undefined =>
  followed && followed.route >= 0 ? requests.routeOf(followed) : undefined;

/** Once the stall is over, by what was noted in it. */
export function ownerOf(
  frames: Frame[],
  followed: Followed | undefined,
  handlers: Handlers,
  requests: Requests,
): Route | undefined {
  const ofProgram = frames.filter(isOfProgram);
  return byHandler(ofProgram, handlers, requests) ?? routeOfFollowed(followed, requests);
}

/** From within the stall. `frames` are not source-mapped. */
export function culpritOf(frames: Frame[], handlers: Handlers, requests: Requests): Route | LaterRoute | undefined {
  const ofProgram = frames.filter(isOfProgram);
  // A queue of callbacks runs one request's work in the context of another, so the stack is asked first.
  const known =
    byHandler(ofProgram, handlers, requests) ??
    onlyOne(requestsOfCallback(requests.ownIn).map((target) => requests.routeOf(target))) ??
    routeOfFollowed(runningRequest(), requests);
  if (known || isInInterval()) return known;

  const entry = ofProgram.at(-1);
  const [direct, reaching] = entry ? [handlers.routesAt(entry), handlers.routesLeadingTo(entry)] : [[], []];
  const outermost = frames.findLast(isOfApp);
  const inRequest = direct.length > 0 || FRAMEWORK.test(outermost?.file ?? '');
  // A job may call the same function as a handler does, so then the reply has to agree.
  const leadsHere = ({ name }: Route): boolean => reaching.some((route) => isNamed(route, name));
  if (!inRequest) {
    // Nothing leads from such a library's handler to the program's resolvers.
    const rpcs = new Set(
      requests.underWay().flatMap(({ route }) => (route && handlers.isRpc(route.name) ? route.name : [])),
    );
    const isPlausible = (route: Route): boolean => leadsHere(route) || rpcs.has(route.name);
    return reaching.length + rpcs.size > 0 ? byReply(requests, isPlausible) : undefined;
  }
  const isOfRoutes = reaching.every(({ pattern }) => pattern !== undefined);
  return (isOfRoutes ? underWayAt(reaching, requests) : undefined) ?? byReply(requests, () => true);
}
