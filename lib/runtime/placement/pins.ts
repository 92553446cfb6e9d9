// The options `offload` and `inline`.
import { METHODS } from 'node:http';
import type { Pin } from '../../bridge/engine.js';
import { routes } from '../../bridge/routes.js';
import { invalidOption, rule } from '../../rules.js';
import type { ServeOptions } from '../../types/options.js';

/** A path of visible characters, with no query, in which a * can only come last. */
const PATTERN = /^(?:([A-Z-]+) +)?(\/[!-)+->@-~]*\*?)$/;
/** What a router takes for a parameter, and the table of routes for plain text: `:name.xlsx`, `a-:id`, `{id}`. */
const PART_PARAMETER = /\/:\w*[^\w/]|[^\w/]:\w|[{}]/;

function parse(key: unknown): Omit<Pin, 'offloaded'> | undefined {
  const [, method = '', path] = (typeof key === 'string' && PATTERN.exec(key)) || [];
  return path !== undefined && (method === '' || METHODS.includes(method)) ? { method, path } : undefined;
}

export const checkPatterns = rule(
  'a list of routes, such as ["GET /reports/*"], with paths in URL encoding',
  (value) => Array.isArray(value) && [...(value as unknown[])].every(parse),
);

export function pinsOf({ offload = [], inline = [] }: Pick<ServeOptions, 'offload' | 'inline'>): Pin[] {
  const table = routes.createRouteTable();
  const keys = [...offload, ...inline];
  return keys.map((key, index) => {
    const { method, path } = parse(key) as Pin;
    if (PART_PARAMETER.test(path)) {
      const whole = key.replace(/(?<=\/)[^/]*[:{][^/]*/g, (part) => `:${/[:{](\w+)/.exec(part)?.[1] ?? 'name'}`);
      throw invalidOption(`In offload and inline, a parameter is a whole segment. For "${key}", write "${whole}"`);
    }
    const twin = table.add(method, path);
    if (twin >= 0) throw invalidOption(`In offload and inline, "${key}" and "${keys[twin]}" match the same requests`);
    return { method, path, offloaded: index < offload.length };
  });
}
