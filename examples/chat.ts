// pentaloop serve examples/chat.ts
// Open http://localhost:3000 for WebSocket, and http://localhost:3000/?sse for server-sent events.
// Both are in one room, whichever workers they reach.
import { defineApp, publish, type RequestHead, subscribe } from 'pentaloop';

const ROOM = 'chat';
const MAX_LENGTH = 2000;

const page = `<!doctype html>
<meta name="viewport" content="width=device-width">
<title>Chat</title>
<style>
  body { font: 1rem system-ui; max-width: 40rem; margin: 2rem auto; padding: 0 1rem }
  ul { list-style: none; padding: 0; overflow-wrap: anywhere }
</style>
<h1>Chat</h1>
<p><a href="?">WebSocket</a> · <a href="?sse">Server-sent events</a> · <output>connecting</output></p>
<ul aria-live="polite"></ul>
<form>
  <input aria-label="Message" maxlength="${MAX_LENGTH}" required autofocus autocomplete="off">
  <button disabled>Send</button>
</form>
<script>
  const [status, list, form, input, button] = ['output', 'ul', 'form', 'input', 'button'].map((tag) => document.querySelector(tag));
  const query = '?name=guest' + Math.floor(Math.random() * 1000);
  let send;

  function setOnline(online) {
    status.value = online ? 'connected' : 'connecting';
    button.disabled = !online;
  }

  function show(event) {
    const { name, text } = JSON.parse(event.data);
    list.appendChild(document.createElement('li')).textContent = name + ': ' + text;
  }

  function useWebSocket() {
    const socket = new WebSocket(location.origin.replace('http', 'ws') + '/' + query);
    socket.onopen = () => setOnline(true);
    socket.onmessage = show;
    socket.onclose = () => {
      setOnline(false);
      setTimeout(useWebSocket, 1000);
    };
    send = (text) => socket.send(text);
  }

  function useEvents() {
    const events = new EventSource('/events');
    events.onopen = () => setOnline(true);
    events.onmessage = show;
    events.onerror = () => setOnline(false);
    send = (text) => fetch('/say' + query, { method: 'POST', body: text });
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    send(input.value);
    form.reset();
  };
  location.search === '?sse' ? useEvents() : useWebSocket();
</script>
`;

const nameOf = (req: RequestHead): string => req.query.get('name')?.slice(0, 40) || 'guest';

/** JSON has no line breaks, so a message is also one line of an event stream. */
function say(name: string, text: string): void {
  publish(ROOM, JSON.stringify({ name, text: text.slice(0, MAX_LENGTH) }));
}

async function* asEvents(messages: AsyncIterable<string | Buffer>): AsyncGenerator<string> {
  for await (const message of messages) yield `data: ${message.toString()}\n\n`;
}

export default defineApp<{ name: string }>({
  // A browser lets any site open a WebSocket here, or post a form.
  before(req) {
    const origin = req.header('origin');
    const foreign = origin !== undefined && origin.replace(/^https?:\/\//, '') !== req.header('host');
    return foreign ? { status: 403, body: 'This chat is only for its own page' } : undefined;
  },
  routes: {
    'GET /': { headers: { 'content-type': 'text/html; charset=utf-8' }, body: page },
    'GET /events': () => ({
      headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-store' },
      body: asEvents(subscribe(ROOM)),
    }),
    'POST /say': async (req) => {
      say(nameOf(req), await req.text());
      return { status: 204 };
    },
  },
  websocket: {
    upgrade: (req) => ({ data: { name: nameOf(req) } }),
    open: (ws) => ws.subscribe(ROOM),
    message: (data, ws) => say(ws.data.name, data.toString()),
  },
});
