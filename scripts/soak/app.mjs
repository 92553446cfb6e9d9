// The app that the soak and scale runs serve.
import { call, forward } from 'pentaloop';
import { digestOfStream, KiB, noise, noisePieces, range } from '../../test/support/bytes.mjs';
import { attach, note } from '../../test/support/probe.mjs';

/** @import { App, Handler, HttpRequest } from 'pentaloop' */

/**
 * @param {(id: string, sizeBytes: number, req: HttpRequest) => ReturnType<Handler>} answer
 * @returns {Handler} one that notes each start, which is how a request that runs twice is found
 */
const noted = (answer) => (req) => {
  note('ran', { id: req.params.id });
  return answer(req.params.id, Number(req.query.get('bytes')), req);
};

/**
 * @param {number} [extraRoutes]
 * @returns {App}
 */
export function make(extraRoutes = 0) {
  return {
    init: attach,
    stages: { same: { handle: (payload, req) => (note('ran', { id: `stage of ${req.params.id}` }), payload) } },
    routes: {
      '/whole/:id': noted((id, sizeBytes) => noise(sizeBytes, id)),
      '/stream/:id': noted((id, sizeBytes) => ({ body: ReadableStream.from(noisePieces(sizeBytes, 64 * KiB, id)) })),
      '/digest/:id': noted((id, sizeBytes, req) => digestOfStream(req.body)),
      '/forward/:id': noted(async (id, sizeBytes, req) => forward('same', await req.bytes())),
      '/call/:id': noted(async (id, sizeBytes, req) => call('same', await req.bytes())),
      '/die': () => process.exit(3),
      '/echo': (req) => req.bytes(),
      '/headers': (req) => `${Object.keys(req.headers).length}`,
      ...Object.fromEntries(range(extraRoutes).map((n) => [`/route/${n}/:id`, (req) => req.params.id])),
    },
  };
}
