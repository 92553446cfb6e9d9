import { madeApp, request, startProbed } from '../support/index.mjs';

export const app = new URL('app.mjs', import.meta.url);
export const guardedApp = (t) => madeApp(t, app.href, 'true');

/** What has app.mjs reply with this Cache-Control. `more` is the rest of what it reads. */
export const replyWith = (control, more = {}) => ({
  'x-reply': JSON.stringify({ ...more, headers: { 'Cache-Control': control, ...more.headers } }),
});

export const statusOf = ({ headers }) => headers['cache-status']?.replace('pentaloop; ', '').replace(/; ttl=.*/, '');

export async function startCache(t, options = {}, module = app) {
  const { server, journal } = await startProbed(t, module, { cache: true, admin: { port: 0 }, ...options });
  return {
    server,
    journal,
    get: (target, headers, more) => request(server, target, { headers, ...more }),
    calls: (url) => journal.all('call', { url }).length,
    async metric(name) {
      const text = await (await fetch(`${server.adminUrl}/metrics`)).text();
      return Number(new RegExp(`^pentaloop_${name} (.*)`, 'm').exec(text)[1]);
    },
  };
}
