// Whether a request matches a pattern of `offload`, with letter case and slashes as the program's router has them.
import { subscribe } from 'node:diagnostics_channel';
import type { Server } from 'node:net';
import type { Pin } from '../../bridge/engine.js';
import { routes } from '../../bridge/routes.js';

interface Leniency {
  anyCase: boolean;
  anySlash: boolean;
  joinsSlashes?: boolean;
}

interface FastifyOptions {
  caseSensitive?: boolean;
  ignoreTrailingSlash?: boolean;
  ignoreDuplicateSlashes?: boolean;
  routerOptions?: FastifyOptions;
}

/** Their routers ignore both, unless they are told otherwise. */
const LENIENT = /\/node_modules\/(express|koa|router)\//;

const ofFastify = new WeakMap<Server, Leniency>();

// This module is loaded before the program is.
subscribe('fastify.initialization', (message) => {
  const { server, initialConfig } = (message as { fastify: { server: Server; initialConfig: FastifyOptions } }).fastify;
  const given = [initialConfig, initialConfig.routerOptions];
  ofFastify.set(server, {
    anyCase: given.some((options) => options?.caseSensitive === false),
    anySlash: given.some((options) => options?.ignoreTrailingSlash),
    joinsSlashes: given.some((options) => options?.ignoreDuplicateSlashes),
  });
});

function leniencyOf(server: Server): Leniency {
  const [app] = server.listeners('request') as { enabled?: (setting: string) => boolean }[];
  if (app?.enabled)
    return { anyCase: !app.enabled('case sensitive routing'), anySlash: !app.enabled('strict routing') };
  const isLenient = Object.keys(require.cache).some((file) => LENIENT.test(file));
  return ofFastify.get(server) ?? { anyCase: isLenient, anySlash: isLenient };
}

/** Most requests are told by their first characters, without a call of the addon. */
export function matcher(pins: Pin[], server: Server): (method: string, url: string) => boolean {
  const { anyCase, anySlash, joinsSlashes } = leniencyOf(server);
  const table = routes.createRouteTable();
  for (const pin of pins) {
    const path = anyCase ? pin.path.toLowerCase() : pin.path;
    table.add(pin.method, path);
    if (anySlash && !path.endsWith('*'))
      table.add(pin.method, path.endsWith('/') ? path.slice(0, -1) || '/' : `${path}/`);
  }
  // Up to the first character that has a meaning in a pattern, or more than one spelling.
  const starts = pins.map(({ path }) => (/^[\w/.~-]*/.exec(path) as string[])[0].replace(/(?<=.)\/$/, ''));
  const mayMatch = new RegExp(`^(?:${starts.join('|')}|https?://)|%`, 'i');
  return (method, given) => {
    const url = joinsSlashes ? given.replace(/(?<!^https?:)\/{2,}/g, '/') : given;
    return mayMatch.test(url) && table.find(method, anyCase ? url.toLowerCase() : url) >= 0;
  };
}
