/* global Deno */
// Deno has no router, and URLPattern would cost more than the rest, so the path is matched by hand.
import { HELLO, receipt } from '../apps/work.mjs';

/** @type {(req: Request, id: string) => Promise<Response>} */
const order = async (req, id) => Response.json(receipt(id, req.headers.get('accept-language'), await req.json()));

Deno.serve({ hostname: Deno.env.get('HOST'), port: Number(Deno.env.get('PORT')) }, (req) => {
  const { url } = req;
  const path = url.slice(url.indexOf('/', 'http://'.length));
  if (path === '/') return new Response(HELLO);
  const id = /^\/users\/([^/]+)\/orders$/.exec(path)?.[1];
  return id ? order(req, id) : new Response(null, { status: 404 });
});
