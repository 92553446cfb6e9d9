// What a real browser sends for another site's page. To it, 127.0.0.1 and localhost are two sites.
import t from 'tap';
import { text } from '../compress/app.mjs';
import { encodings } from '../compress/support.mjs';
import { startBrowser } from '../support/browser.mjs';
import { lacking, start } from '../support/index.mjs';

const html = { 'Content-Type': 'text/html' };
const plain = { 'Content-Type': 'text/plain' };

async function* inTwo(body) {
  yield body.slice(0, 1000);
  yield body.slice(1000);
}

const app = {
  routes: {
    '/': { headers: html, body: '<p>' },
    '/login': { headers: { ...html, 'Set-Cookie': 'sid=alice; SameSite=None; Secure; Partitioned' }, body: '<p>' },
    '/whole': () => text(5000),
    '/stream': () => ({ headers: plain, body: inTwo(text(5000)) }),
    '/events': () => ({ headers: { 'Content-Type': 'text/event-stream' }, body: inTwo(`data: ${text(5000)}\n\n`) }),
  },
  websocket: {
    upgrade(req) {
      if (req.path === '/shared' && !req.header('origin')?.startsWith('http://127.0.0.1:')) return { status: 403 };
      return { data: req.header('cookie') ?? 'nobody' };
    },
    open: (ws) => ws.send(ws.data),
    message() {},
  },
};

/** Runs in the page. */
const greeting = (url) =>
  new Promise((resolve) => {
    const socket = new globalThis.WebSocket(url);
    socket.onmessage = ({ data }) => resolve(data);
    socket.onerror = () => resolve('refused');
  });

const skip = lacking('chromium');
const openPage = skip ? undefined : await startBrowser(t);

async function loggedIn(t, options) {
  const { port } = new URL((await start(t, app, options)).url);
  const [own, other] = [`localhost:${port}`, `127.0.0.1:${port}`];
  const page = await openPage(`http://${own}/login`);
  t.teardown(() => page.close());
  return { page, own, other };
}

t.test("another site gets no WebSocket in the user's name, unless the app allows it", { skip }, async (t) => {
  const { page, own, other } = await loggedIn(t);
  t.equal(await page.evaluate(greeting, `ws://${own}/`), 'sid=alice');
  await page.goto(`http://${other}/`);
  t.equal(await page.evaluate(greeting, `ws://${own}/`), 'nobody');
  // Chromium keeps cookies from other sites' pages here, except those that were set under such a page.
  await page.evaluate(
    (url) => fetch(url, { mode: 'no-cors', credentials: 'include' }).then(() => {}),
    `http://${own}/login`,
  );
  t.equal(await page.evaluate(greeting, `ws://${own}/`), 'refused');
  t.equal(await page.evaluate(greeting, `ws://${own}/shared`), 'sid=alice');
});

for (const encoding of encodings) {
  t.test(`it reads padded replies, and gets plain ones for another site: ${encoding}`, { skip }, async (t) => {
    const { page, own, other } = await loggedIn(t, { compress: { encodings: [encoding] } });
    for (const target of ['/whole', '/stream', ...(encoding === 'gzip' ? ['/events'] : [])]) {
      const [coded, body] = await page.evaluate(async (url) => {
        const reply = await fetch(url);
        return [reply.headers.get('content-encoding'), await reply.text()];
      }, target);
      t.ok(coded === encoding && body.replace(/^data: |\n/g, '') === text(5000), target);
    }
    await page.goto(`http://${other}/`);
    const url = `http://${own}/whole`;
    const [reply] = await Promise.all([
      page.waitForResponse(url),
      page.evaluate((href) => void (globalThis.location.href = href), url),
    ]);
    t.hasStrict(await reply.allHeaders(), { 'content-length': '5000', 'content-encoding': undefined });
  });
}
