// The functions that a program's handlers call and the variables that those use, as they were at the start. Which of
// them are the program's own is dear to find out, so that waits until one of them matters.
import { sep } from 'node:path';
import { setTimeout } from '../timers.js';
import { fingerprintOf, isPlain } from './fingerprint.js';
import { type Frame, isOfProgram, pathOf } from './frames.js';
import { type Callable, type Closure, closureOf, inspecting, urlOf, type Variables } from './inspect.js';
import { isInspectable, memberOf, mentionsIn, textOf } from './mentions.js';
import { isNamed, partsOf } from './patterns.js';
import type { Handled } from './routers.js';

interface Variable {
  /** Such as ['store', 'notes']. */
  chain: string[];
  atStart: string;
  /** Of the instances that the chain passes through. A field of a library's object is none of the program's. */
  classes: Callable[];
}

interface Known {
  fn: Callable;
  self: unknown;
  depth: number;
  /** As lines and columns of a frame. */
  span?: { scriptId: string; from: [number, number]; to: [number, number] };
  variables: Variable[];
  calls: Set<Known>;
}

/** So many functions are read before the first request goes on, and then in each turn. */
const FIRST_SLICE = 32;
const SLICE = 8;
const MOST_FUNCTIONS = 2000;
const MOST_DEPTH = 6;

/** These answer all their operations at one route. */
export const RPC =
  /\/node_modules\/(graphql|graphql-yoga|graphql-http|mercurius|@apollo\/server|@as-integrations|@trpc\/server|jayson)\//;

/** What packages export, of those that `require` has loaded. */
function packageExports(): Set<unknown> {
  const modules = Object.entries(require.cache).filter(([file]) => file.includes(`${sep}node_modules${sep}`));
  return new Set(modules.flatMap(([file, module]) => (isOfProgram({ file }) ? [] : [module?.exports])));
}

const lookUp = (scopes: Variables[], name: string, self: unknown): unknown =>
  name === 'this' ? self : scopes.find((scope) => name in scope)?.[name];

/** With the id of its script, the inspector is not needed. */
type Place = Frame & { scriptId?: string };

function contains({ span }: Known, { file, line, column, scriptId }: Place): boolean {
  if (!span) return false;
  const isBefore = (place: [number, number]): boolean => (line - place[0] || column - place[1]) < 0;
  if (isBefore(span.from) || !isBefore(span.to)) return false;
  return scriptId === undefined ? pathOf(urlOf(span.scriptId)) === pathOf(file) : span.scriptId === scriptId;
}

/** V8 places a function at its parameters, while its text begins with its name. */
function spanOf(fn: Callable, { scriptId, line, column }: Closure): Known['span'] {
  const lines = textOf(fn)
    .replace(/^(?!async\s*\()[\w$\s*#]+(?=\()/, '')
    .split('\n');
  const end = (lines.at(-1) ?? '').length + (lines.length === 1 ? column : 0);
  return { scriptId, from: [line + 1, column + 1], to: [line + lines.length, end + 1] };
}

function reachOf(roots: Iterable<Known>): Set<Known> {
  const reached = new Set(roots);
  for (const { calls } of reached) for (const called of calls) reached.add(called);
  return reached;
}

export class Handlers {
  readonly routes: Handled[] = [];
  private readonly known = new Map<Callable, Known>();
  private readonly unread: Known[] = [];
  private ofPackages = new Set<unknown>();

  add(routes: Handled[]): void {
    this.routes.push(...routes);
    this.ofPackages = packageExports();
    // Middleware is mostly that of libraries.
    const inOrder = routes.toSorted((a, b) => Number(!a.method) - Number(!b.method));
    for (const { handlers } of inOrder) for (const handler of handlers) this.note(handler, undefined, 0);
    this.readSome(FIRST_SLICE);
  }

  /** Those in whose own handlers the frame lies. */
  routesAt(frame: Place): Handled[] {
    return this.routes.filter((route) => this.rootsOf(route).some((root) => contains(root, frame)));
  }

  routesLeadingTo(frame: Frame): Handled[] {
    return this.reach()(frame);
  }

  /** `routesLeadingTo`, for many frames. */
  reach(): (frame: Place) => Handled[] {
    const known = [...this.known.values()];
    const reached = this.routes.map((route) => reachOf(this.rootsOf(route)));
    return (frame) => {
      const around = known.filter((each) => contains(each, frame));
      return this.routes.filter((_, at) => around.some((each) => reached[at].has(each)));
    };
  }

  /** Whether such a library answers the requests of this name. It may be mounted, or be all that there is. */
  isRpc(name: string): boolean {
    const named = this.routes.filter((route) => isNamed(route, name));
    const mounted = this.routes.filter(({ method, pattern = '' }) => !method && partsOf(name)[1].startsWith(pattern));
    const roots = (named.length > 0 ? named : mounted).flatMap((route) => this.rootsOf(route));
    return roots.some(({ span }) => span && RPC.test(urlOf(span.scriptId)));
  }

  /** The program's variables that have changed, of those that these routes use or the functions of these frames. */
  changedVariables(routes: Handled[], frames: Frame[] = []): string[] {
    const onStack = [...this.known.values()].filter((each) => frames.some((frame) => contains(each, frame)));
    const functions = new Set([...reachOf(routes.flatMap((route) => this.rootsOf(route))), ...onStack]);
    return [...new Set([...functions].flatMap((each) => this.changedIn(each)))];
  }

  private rootsOf({ handlers }: Handled): Known[] {
    const roots = handlers.flatMap((handler) => this.known.get(handler) ?? []);
    // Fastify binds each handler, and only the function behind that has a place in the source.
    return roots.flatMap((root) => (root.span ? root : [...root.calls]));
  }

  private changedIn({ fn, self, span, variables }: Known): string[] {
    if (!span || variables.length === 0 || !isOfProgram({ file: urlOf(span.scriptId) })) return [];
    const { scopes } = closureOf(fn) as Closure;
    const isProgramClass = (type: Callable): boolean => {
      const closure = closureOf(type);
      return closure !== undefined && 'scriptId' in closure && isOfProgram({ file: urlOf(closure.scriptId) });
    };
    return variables
      .filter(({ chain: [name, ...members], atStart, classes }) => {
        const value = members.reduce(memberOf, lookUp(scopes, name, self));
        return fingerprintOf(value) !== atStart && classes.every(isProgramClass);
      })
      .map(({ chain }) => chain.join('.'));
  }

  private note(fn: unknown, self: unknown, depth: number): Known | undefined {
    if (typeof fn !== 'function' || !isInspectable(fn)) return undefined;
    const known = this.known.get(fn as Callable);
    if (known || depth > MOST_DEPTH || this.known.size >= MOST_FUNCTIONS || this.ofPackages.has(fn)) return known;
    const fresh = { fn: fn as Callable, self, depth, variables: [], calls: new Set<Known>() };
    this.known.set(fresh.fn, fresh);
    this.unread.push(fresh);
    return fresh;
  }

  private readSome(count: number): void {
    for (let next; count-- > 0 && (next = this.unread.shift());) {
      try {
        this.read(next);
      } catch {
        // A binding of a module that has yet to run cannot be read.
      }
    }
    if (this.unread.length > 0) setTimeout(() => inspecting(() => this.readSome(SLICE)), 1).unref();
  }

  private read(known: Known): void {
    const call = (fn: unknown, self: unknown): void => {
      const called = this.note(fn, self, known.depth + 1);
      if (called) known.calls.add(called);
    };
    const closure = closureOf(known.fn);
    if (!closure) return;
    if ('target' in closure) return call(closure.target, closure.self);
    const { scopes } = closure;
    known.span = spanOf(known.fn, closure);
    for (const [name, ...members] of mentionsIn(known.fn)) {
      if (name !== 'this' && !scopes.some((scope) => name in scope)) continue;
      const variable: Variable = { chain: [name], atStart: '', classes: [] };
      let value = lookUp(scopes, name, known.self);
      // NestJS calls a controller's method as `callback.apply(instance)`.
      let holder = name === 'callback' ? lookUp(scopes, 'instance', undefined) : undefined;
      for (const member of members) {
        const next = memberOf(value, member);
        const isBuiltIn = typeof next === 'function' && textOf(next as Callable).endsWith('[native code] }');
        if (next === undefined || isBuiltIn || Array.isArray(value) || this.ofPackages.has(value)) break;
        if (!isPlain(value) && typeof value !== 'function') {
          variable.classes.push(memberOf(value, 'constructor') as Callable);
        }
        [holder, value] = [value, next];
        variable.chain.push(member);
      }
      if (typeof value === 'function') call(value, holder);
      else if (!this.ofPackages.has(value)) known.variables.push({ ...variable, atStart: fingerprintOf(value) });
    }
  }
}
