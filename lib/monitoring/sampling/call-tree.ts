// Joins V8's trees of calls into that of a recording, with what only the sampled thread knows of each function.
import type { HeapProfiler, Profiler, Runtime } from 'node:inspector';
import { join } from 'node:path';
import { isOfApp, isOfProgram, mapIfLoaded, pathOf } from '../frames.js';
import type { Handlers } from '../handlers.js';
import { isNamed } from '../patterns.js';
import type { Handled } from '../routers.js';
import type { Recording, SampledFunction } from './recording.js';
import { routeMarkedBy } from './route-marks.js';

const CHECKPOINTS = join(__dirname, '../checkpoints.js');
const BOOKKEEPING = [
  'timeline.js',
  'route-marks.js',
  '../probe.js',
  '../rationing.js',
  '../tasks.js',
  '../../runtime/running-request.js',
].map((file) => join(__dirname, file));

/** A script may give itself any name. */
function fileOf(url: string): string {
  try {
    return pathOf(url);
  } catch {
    return '';
  }
}

export class CallTree {
  readonly functions: SampledFunction[] = [];
  readonly calls: Recording['calls'] = [];
  private readonly routesLeadingTo: ReturnType<Handlers['reach']>;
  private readonly numbers = new Map<string, number>();

  /** It adds to `routes` those that had no request meanwhile, and yet were at work. */
  constructor(
    private readonly handlers: Handlers,
    private readonly routes: string[],
  ) {
    this.routesLeadingTo = handlers.reach();
  }

  /** Returns the call for each id of a node. */
  addProfile(nodes: Profiler.ProfileNode[]): Map<number, number> {
    const parents = new Map<number, number>();
    const calls = new Map([[nodes[0].id, -1]]);
    for (const { id, callFrame, children = [] } of nodes) {
      if (!calls.has(id)) calls.set(id, this.add(parents.get(id) ?? -1, callFrame));
      for (const child of children) parents.set(child, calls.get(id) ?? -1);
    }
    return calls;
  }

  addHeap({ children }: HeapProfiler.SamplingHeapProfileNode, parent = -1): Recording['alive'] {
    return children.flatMap((node) => {
      // What the sampling and the reports of stalls keep is not the program's doing.
      if (BOOKKEEPING.includes(fileOf(node.callFrame.url))) return [];
      const call = this.add(parent, node.callFrame);
      const below = this.addHeap(node, call);
      return node.selfSize > 0 ? [[call, node.selfSize], ...below] : below;
    });
  }

  private add(parent: number, frame: Runtime.CallFrame): number {
    // Those wrappers stand between a program and the functions that it calls.
    if (fileOf(frame.url) === CHECKPOINTS) return parent;
    const key = `${frame.scriptId}:${frame.lineNumber}:${frame.columnNumber}:${frame.functionName}`;
    const fn = this.numbers.get(key) ?? this.functions.push(this.describe(frame)) - 1;
    this.numbers.set(key, fn);
    return this.calls.push([parent, fn]) - 1;
  }

  private describe({ functionName, url, scriptId, lineNumber, columnNumber }: Runtime.CallFrame): SampledFunction {
    const file = fileOf(url);
    const frame = { name: functionName, file, line: lineNumber + 1, column: columnNumber + 1, mapped: false };
    const marks = routeMarkedBy(file);
    if (marks !== undefined || !isOfApp(frame)) return { ...frame, origin: 'runtime', marks };
    if (!isOfProgram({ file })) return { ...frame, origin: 'library' };
    const place = { ...frame, scriptId };
    return {
      ...mapIfLoaded({ ...frame, file: url }),
      origin: 'program',
      handles: this.onlyOf(this.handlers.routesAt(place)),
      serves: this.onlyOf(this.routesLeadingTo(place)),
    };
  }

  private onlyOf(handled: Handled[]): number | undefined {
    // Fastify and Koa list each handler of GET for HEAD too.
    const isTwin = ({ method, pattern }: Handled): boolean =>
      method === 'HEAD' && handled.some((other) => other.method === 'GET' && other.pattern === pattern);
    const [route, ...others] = handled.filter((each) => !isTwin(each));
    if (others.length > 0 || route?.pattern === undefined) return undefined;
    const seen = new Set(this.routes.filter((name) => isNamed(route, name)));
    if (seen.size > 1) return undefined;
    const [name = `${route.method} ${route.pattern}`.trim()] = seen;
    return this.routes.includes(name) ? this.routes.indexOf(name) : this.routes.push(name) - 1;
  }
}
