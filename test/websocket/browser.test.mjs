// Chromium as the client: the chat example's page, and the protocol's corners.
/* global document, location */
import t from 'tap';
import { startBrowser } from '../support/browser.mjs';
import { lacking, request, startCli, startProbed, until } from '../support/index.mjs';
import { socketsApp } from './client.mjs';

const skip = lacking('chromium');

t.test('in Chromium', { skip, timeout: 120_000 }, async (t) => {
  const visit = await startBrowser(t);

  await t.test('the chat, over both transports', async (t) => {
    const server = await startCli(t, ['serve', 'examples/chat.ts', '--port', '0', '--host', '127.0.0.1']);
    const pages = [await visit(`${server.url}/`), await visit(`${server.url}/?sse`)];
    const isConnected = () => document.querySelector('output').value === 'connected';
    for (const page of pages) await until(() => page.evaluate(isConnected), 'the page to connect');
    const said = ['<b>héllo</b> 😀', 'data: back'];
    for (const [index, text] of said.entries()) {
      await pages[index].fill('input', text);
      await pages[index].press('input', 'Enter');
      for (const page of pages) await page.locator('li').nth(index).waitFor();
    }
    for (const page of pages) {
      const lines = await page.locator('li').allInnerTexts();
      t.same(
        lines.map((line) => line.replace(/^guest\d+: /, '')),
        said,
      );
    }
    t.equal(
      (await request(server, '/say', { body: 'x', headers: { Origin: 'http://elsewhere.invalid' } })).status,
      403,
    );
  });

  await t.test('a subprotocol, no compression, fragments and a clean close', async (t) => {
    const { server } = await startProbed(t, socketsApp, { model: 'amped', workers: 2 });
    const page = await visit(`${server.url}/`);
    const outcome = await page.evaluate(
      () =>
        new Promise((resolve) => {
          const socket = new WebSocket('ws://' + location.host + '/?protocol=two', ['one', 'two']);
          const sent = ['€'.repeat(400000), new Uint8Array(300000).map((_, at) => at % 251)];
          const same = [];
          socket.binaryType = 'arraybuffer';
          socket.onopen = () => [...sent, '/bye done'].forEach((message) => socket.send(message));
          socket.onmessage = ({ data }) =>
            same.push(String(data.byteLength ? new Uint8Array(data) : data) === String(sent[same.length] ?? 'last'));
          socket.onclose = ({ code, reason, wasClean }) =>
            resolve([socket.protocol, socket.extensions, same, code, reason, wasClean]);
        }),
    );
    t.same(outcome, ['two', '', [true, true, true], 4000, 'done', true]);
  });
});
