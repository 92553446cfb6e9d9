// Chromium as the client: the chat example's page, and the protocol's corners.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { lacking, request, scratch, startCli, startProbed, until } from '../support/index.mjs';
import { open, socketsApp } from './client.mjs';

const skip = lacking('chromium');

/** Returns a function that opens a page, and gives one that runs a function in that page. */
async function startBrowser(t) {
  const offline = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-background-networking'];
  const flags = ['--headless', '--no-sandbox', '--disable-gpu', '--no-first-run', '--remote-debugging-port=0'];
  const child = spawn('chromium', [...flags, ...offline, `--user-data-dir=${scratch(t, {})}`], { detached: true });
  t.teardown(() => (process.kill(-child.pid, 'SIGKILL'), once(child, 'close')));
  let output = '';
  child.stderr.on('data', (data) => (output += data));
  const [, host] = await until(() => /listening on ws:\/\/([^/]+)/.exec(output), 'Chromium to start', 60_000);
  const url = `http://${host}`;

  return async (address) => {
    const { id } = await (await fetch(`${url}/json/new?${encodeURIComponent(address)}`, { method: 'PUT' })).json();
    const tools = await open(t, { url }, `/devtools/page/${id}`);
    const run = async (script, ...values) => {
      const params = {
        expression: `(${script})(...${JSON.stringify(values)})`,
        awaitPromise: true,
        returnByValue: true,
      };
      const { result } = JSON.parse(await tools.ask(JSON.stringify({ id: 1, method: 'Runtime.evaluate', params })));
      return result?.result.value;
    };
    await until(
      () => run(`() => location.protocol === 'http:' && document.readyState === 'complete'`),
      address,
      60_000,
    );
    return run;
  };
}

t.test('in Chromium', { skip, timeout: 120_000 }, async (t) => {
  const visit = await startBrowser(t);

  await t.test('the chat, over both transports', async (t) => {
    const server = await startCli(t, ['serve', 'examples/chat.ts', '--port', '0', '--host', '127.0.0.1']);
    const pages = [await visit(`${server.url}/`), await visit(`${server.url}/?sse`)];
    for (const run of pages) await until(() => run(`() => document.querySelector('output').value === 'connected'`));
    const said = ['<b>héllo</b> 😀', 'data: back'];
    for (const [index, text] of said.entries()) {
      await pages[index](
        `(text) => (document.querySelector('input').value = text, document.forms[0].requestSubmit())`,
        text,
      );
      for (const run of pages)
        await until(() => run(`(count) => document.querySelectorAll('li').length > count`, index));
    }
    for (const run of pages) {
      t.same(
        await run(`() => [...document.querySelectorAll('li')].map((li) => li.innerText.replace(/^guest\\d+: /, ''))`),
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
    const run = await visit(`${server.url}/`);
    const outcome = await run(`() => new Promise((resolve) => {
      const socket = new WebSocket('ws://' + location.host + '/?protocol=two', ['one', 'two']);
      const sent = ['€'.repeat(400000), new Uint8Array(300000).map((_, at) => at % 251)];
      const same = [];
      socket.binaryType = 'arraybuffer';
      socket.onopen = () => [...sent, '/bye done'].forEach((message) => socket.send(message));
      socket.onmessage = ({ data }) => same.push(String(data.byteLength ? new Uint8Array(data) : data) === String(sent[same.length] ?? 'last'));
      socket.onclose = ({ code, reason, wasClean }) => resolve([socket.protocol, socket.extensions, same, code, reason, wasClean]);
    })`);
    t.same(outcome, ['two', '', [true, true, true], 4000, 'done', true]);
  });
});
