// The patterns of routers, in the terms of the registry and of the option `offload`.
import { routeRegistry } from '../bridge/route-registry.js';
import type { Handled } from './routers.js';

/** Express 5's `{/:id}`, and the `/:id?` of the others. */
const OPTIONAL = /(?<!:\w+)\{([^{}]*)\}|(\/:\w+)\?|(?<=:\w+)\{(\/[^{}]*)\}/;
const MOST_VARIANTS = 16;

/** Of a route's name or key, whose method may be missing. */
export function partsOf(name: string): [method: string, path: string] {
  const at = name.search(/[/*]/);
  return [name.slice(0, at).trim(), name.slice(at)];
}

/** With each optional part, and without. */
export function variantsOf(pattern: string): string[] {
  const variants = [pattern];
  for (let at; variants.length < MOST_VARIANTS && (at = variants.findIndex((each) => OPTIONAL.test(each))) >= 0;) {
    variants.splice(at, 1, ...['$1$2$3', ''].map((part) => variants[at].replace(OPTIONAL, part)));
  }
  return variants.map((each) => each.replace(/^\/?/, '/'));
}

/** As `offload` takes it: with whole segments as parameters, and nothing that is special to a shell inside quotes. */
export function plainPattern(pattern: string): string {
  const segments = pattern.replace(/(?<=:\w+)(\(.*?\)|\{.*?\})(?=\/|$)/g, '').split('/');
  const rest = segments.findIndex((segment) => segment.includes('*'));
  const plain = (segment: string): string => {
    const parameter = /:\w+/.exec(segment)?.[0] ?? (/[('\\]/.test(segment) ? ':id' : undefined);
    return parameter ?? segment.replace(/[^!-~]+/g, encodeURI);
  };
  return (rest < 0 ? segments.map(plain) : [...segments.slice(0, rest).map(plain), '*']).join('/');
}

/** Whether requests of this name are the route's. */
export function isNamed({ method, pattern }: Handled, name: string): boolean {
  const [asked, path] = partsOf(name);
  if (pattern === undefined || (method !== '' && method !== asked)) return false;
  return variantsOf(pattern).some((variant) => plainPattern(variant) === plainPattern(path));
}

/** From then on, every loop and copy names a request by the pattern that it matches. */
export function declareRoutes(memory: ArrayBuffer, routes: Handled[]): void {
  const names = new Map<string, { method: string; shape: string; name: string }>();
  // Middleware that is mounted at a path comes last, as a route may have the same one.
  for (const { method, pattern } of routes.toSorted((a, b) => Number(!a.method) - Number(!b.method))) {
    for (const variant of pattern === undefined ? [] : variantsOf(pattern)) {
      const plain = plainPattern(variant);
      const shape = plain.replace(/:\w+/g, ':id').replace(/\/$/, '').toLowerCase();
      const twin = names.get(`${method} ${shape}`);
      // The registry cannot tell `/:name.csv` from `/:name.json`, so they share the name `/:name`.
      if (twin && twin.name !== variant) twin.name = plainPattern(twin.name);
      else names.set(`${method} ${shape}`, { method, shape, name: variant });
    }
  }
  for (const { method, shape, name } of names.values()) routeRegistry.declare(memory, method, shape, name);
}
