import { HELLO, LARGE, SLOW_MS, STAGE_MS, burn, summarise } from '../apps/work.mjs';
import { listen, respond } from './respond.mjs';

/**
 * Events cost less than async iteration.
 * @param {import('node:http').IncomingMessage} req
 * @returns {Promise<Buffer>}
 */
function bodyOf(req) {
  return new Promise((resolve) => {
    const chunks = [];
    req.on('data', (chunk) => chunks.push(chunk));
    req.on('end', () => resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
  });
}

/** @type {import('node:http').RequestListener} */
async function order(req, res) {
  respond(res, JSON.stringify(summarise(JSON.parse((await bodyOf(req)).toString()))), 'application/json');
}

listen((req, res) => {
  switch (req.url) {
    case '/':
      return respond(res, HELLO);
    case '/order':
      return order(req, res);
    case '/large':
      return respond(res, LARGE, 'application/octet-stream');
    case '/slow':
      return respond(res, burn(SLOW_MS));
    case '/slow-async':
      return bodyOf(req).then(() => respond(res, burn(SLOW_MS)));
    case '/upload': {
      let sizeBytes = 0;
      return req.on('data', (chunk) => (sizeBytes += chunk.length)).on('end', () => respond(res, String(sizeBytes)));
    }
    case '/stage':
      return respond(res, burn(STAGE_MS));
    default:
      return res.writeHead(404).end();
  }
});
