import { request, startProbed, until } from '../support/index.mjs';

export const routesApp = new URL('apps/routes.mjs', import.meta.url);
export const HEAVY = '?ms=30';

/** With one loop, unless the options say otherwise. */
export async function startAuto(t, options = {}, app = routesApp) {
  const { server, journal } = await startProbed(t, app, {
    model: 'auto',
    workers: 1,
    ...options,
    timeouts: { stallMs: 0, ...options.timeouts },
  });
  const moves = [];
  server.on('route', ({ route, place }) => moves.push(`${route} ${place}`));
  const ask = async (target, more) => (await request(server, target, more)).text;
  return {
    server,
    journal,
    moves,
    ask,
    statsOf: (name) => server.stats().routes.find(({ route }) => route === name),
    /** Sends cheap requests until they run on a loop. */
    promote: (targetOf) =>
      until(async () => {
        const next = () => ask(typeof targetOf === 'string' ? targetOf : targetOf());
        return (await Promise.all(Array.from({ length: 8 }, next))).every((place) => place === 'loop');
      }, 'the route to reach the loops'),
    /** Sends heavy requests until one runs in the pool. Resolves with how many did not. */
    async demote(target) {
      let count = 0;
      while (count < 20 && (await ask(target)) === 'loop') count++;
      return count;
    },
  };
}
