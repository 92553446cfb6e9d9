// What a thread knows of its program's routes, and from that, whose a stall is and what stands in the way of a cure.
import type { Pin } from '../bridge/engine.js';
import { routes as routeTables } from '../bridge/routes.js';
import { report } from '../report.js';
import type { Followed, Through } from '../runtime/running-request.js';
import type { Stopwatch } from '../runtime/stopwatch.js';
import { setInterval } from '../timers.js';
import { aboutVariables } from './advice.js';
import { culpritOf, type LaterRoute, ownerOf, type Requests, type Route } from './culprit.js';
import { type Finding, type Frame, isOfProgram } from './frames.js';
import { Handlers, RPC } from './handlers.js';
import { inspecting } from './inspect.js';
import { declareRoutes, isNamed, plainPattern, variantsOf } from './patterns.js';
import { type Handled, routesBehind } from './routers.js';

export interface ThreadRequests extends Requests {
  /** That of the request whose handler is being called. It runs no regular expression: see regexps.ts. */
  called(frames: Frame[]): Route | undefined;
  /** Where that is put off until a route has to be named. */
  readSource?(): void;
  /** About how many requests each route has had. */
  traffic(): Map<string, number>;
  stopwatch(): Stopwatch | undefined;
  /** Has each call of a handler go through it, from now on. */
  callThrough(through: Through | undefined): void;
}

/** A route counts as mostly quick from this many requests on, and this many for each of its stalls. */
const QUICK_REQUESTS = 4;
const CHECK_MS = 500;

const loosely = (path: string): string => path.toLowerCase().replace(/(?<=.)\/$/, '');

/** Without the inspector, or where a framework has changed its insides, less is known. The program must go on. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return inspecting(work);
  } catch {
    return undefined;
  }
}

export class Diagnosis {
  readonly handlers = new Handlers();
  private readonly stalls = new Map<string, number>();

  /** `memory` is that of the server's counters. */
  constructor(
    readonly memory: ArrayBuffer,
    readonly requests: ThreadRequests,
  ) {}

  /** Before the first request to a server or an app. `own` are the routes that the loop knows already. */
  survey(start: unknown, own: Handled[] = []): void {
    attempt(() => {
      const routes = routesBehind(start);
      declareRoutes(this.memory, routes);
      this.handlers.add([...own, ...routes]);
    });
  }

  culprit(frames: Frame[]): Route | LaterRoute | undefined {
    return attempt(() => culpritOf(frames, this.handlers, this.requests));
  }

  ownerOf(frames: Frame[], followed: Followed | undefined): Route | undefined {
    return attempt(() => ownerOf(frames, followed, this.handlers, this.requests));
  }

  finding(route: string | undefined, frames: Frame[]): Finding {
    const routes = this.handlers.routes.filter((each) => route !== undefined && isNamed(each, route));
    const ownFrames = frames.filter(isOfProgram);
    const variables = attempt(() => this.handlers.changedVariables(routes, ownFrames)) ?? [];
    const isRpc = frames.some(({ file }) => RPC.test(file)) || attempt(() => this.handlers.isRpc(route ?? '')) === true;
    // A shape that has no word stands for every path.
    const isVague = routes.length === 0 && /^\S* ?(\/(:id|\*))+$/.test(route ?? '');
    return { route, variables, shared: route !== undefined && (isRpc || isVague || this.carriesMost(route)) };
  }

  /** Names each variable that an offloaded route uses, once it has changed. `beats` tells whether the thread works. */
  watchOffloaded(pins: Pin[], beats: Float64Array): void {
    if (!pins.some(({ offloaded }) => offloaded)) return;
    const table = routeTables.createRouteTable();
    for (const { method, path, offloaded } of pins) if (offloaded) table.add(method, loosely(path));
    const isOffloaded = ({ method, pattern }: Handled): boolean =>
      variantsOf(pattern ?? '').some((variant) =>
        (method ? [method] : ['GET', 'POST']).some((each) => table.find(each, loosely(plainPattern(variant))) >= 0),
      );
    const said = new Set<string>();
    let beat = -1;
    const check = (): void => {
      const named = this.handlers.routes.filter(({ pattern }) => pattern !== undefined);
      // Without a router, the listener is the handler of every route.
      for (const route of named.length > 0 ? named.filter(isOffloaded) : this.handlers.routes) {
        const changed = attempt(() => this.handlers.changedVariables([route])) ?? [];
        const fresh = changed.filter((name) => !said.has(name) && said.add(name));
        const name = route.pattern === undefined ? 'A route' : `${route.method} ${route.pattern}`.trim();
        if (fresh.length > 0) report('%s is offloaded. %s', name, aboutVariables(fresh));
      }
    };
    setInterval(() => beat !== (beat = beats[0]) && check(), CHECK_MS).unref();
  }

  /** Whether most of the traffic consists of this route's quick requests. */
  private carriesMost(name: string): boolean {
    const traffic = this.requests.traffic();
    const stalls = (this.stalls.get(name) ?? 0) + 1;
    this.stalls.set(name, stalls);
    const waiting = this.requests.underWay().filter(({ route }) => route?.name === name).length;
    const answered = (traffic.get(name) ?? 0) - waiting;
    const all = [...traffic.values()].reduce((sum, count) => sum + count, -waiting);
    return answered >= QUICK_REQUESTS * stalls && answered - stalls > all / 2;
  }
}
