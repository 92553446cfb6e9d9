import { once } from 'node:events';
import net from 'node:net';
import { within } from './until.mjs';

/** A raw connection that shows exactly what a server sent, and can read HTTP replies from that. */
export class Client {
  /** The socket's error, such as a reset. */
  error;
  /** The server has closed its side, or reset the connection. */
  ended = false;
  #chunks = [];
  #size = 0;
  #wake = () => {};

  /** `target` is a server (anything with a `url`), or options for `net.connect`. */
  static async connect(target, options) {
    const client = new Client(net.connect({ noDelay: true, ...addressOf(target), ...options }));
    await within(once(client.socket, 'connect'), 'a connection');
    return client;
  }

  constructor(socket) {
    this.socket = socket;
    const finish = (error) => {
      this.error ??= error;
      this.ended = true;
      this.#wake();
    };
    socket.on('data', (chunk) => {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
      this.#wake();
    });
    socket.on('error', finish).on('end', finish);
    socket.on('close', () => finish());
  }

  /** Bytes that have arrived and not been read. */
  get unreadBytes() {
    return this.#size;
  }

  /** Resolves once the kernel has the data, or the write has failed. */
  write(data) {
    return new Promise((resolve) => this.socket.write(data, () => resolve()));
  }

  /** Sends a FIN and goes on reading. */
  end(data) {
    this.socket.end(data);
  }

  destroy() {
    this.socket.destroy();
  }

  reset() {
    this.socket.resetAndDestroy();
  }

  async read(sizeBytes) {
    await this.#waitFor(() => this.#size >= sizeBytes, `${sizeBytes} bytes`);
    const all = this.#joined();
    this.#chunks = all.length > sizeBytes ? [all.subarray(sizeBytes)] : [];
    this.#size -= sizeBytes;
    return all.subarray(0, sizeBytes);
  }

  /** The text before `delimiter`, which is consumed too. */
  async readUntil(delimiter) {
    await this.#waitFor(() => this.#joined().includes(delimiter), JSON.stringify(delimiter));
    const sizeBytes = this.#joined().indexOf(delimiter);
    return (await this.read(sizeBytes + Buffer.byteLength(delimiter))).toString('utf8', 0, sizeBytes);
  }

  line() {
    return this.readUntil('\n');
  }

  /** Waits for the server's FIN or reset, and returns what was still unread. */
  async rest() {
    await this.#waitFor(() => this.ended, 'the server to close');
    return this.read(this.#size);
  }

  /** `rest()` as text: `''` says that the server closed and sent nothing more. */
  async closed() {
    return String(await this.rest());
  }

  /** A reply's head. `headers` joins repeated names with `, `; `all(name)` gives one value per line. */
  async head() {
    const raw = await this.readUntil('\r\n\r\n');
    const [first, ...lines] = raw.split('\r\n');
    const [, status, reason] = /^HTTP\/1\.[01] (\d{3}) (.*)$/.exec(first) ?? malformed('status line', first);
    const fields = lines.map((line) => {
      const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):[ \t]*(.*?)[ \t]*$/.exec(line) ?? malformed('header', line);
      return [name.toLowerCase(), value];
    });
    const all = (wanted) => fields.filter(([name]) => name === wanted).map(([, value]) => value);
    const headers = Object.fromEntries(fields.map(([name]) => [name, all(name).join(', ')]));
    return { status: Number(status), reason, headers, all, raw };
  }

  /** The next chunk of a chunked body, or null after the last. */
  async chunk() {
    const line = await this.readUntil('\r\n');
    if (!/^[\da-f]+$/i.test(line)) malformed('chunk size', line);
    const data = await this.read(parseInt(line, 16));
    const after = await this.readUntil('\r\n');
    if (after !== '') malformed('chunk end', after);
    return data.length > 0 ? data : null;
  }

  /** The body that `head` announces. */
  async body({ status, headers }) {
    if (status < 200 || status === 204 || status === 304) return Buffer.alloc(0);
    const { 'content-length': length, 'transfer-encoding': coding } = headers;
    if (coding === undefined && length === undefined) return this.rest();
    if (coding === undefined && /^\d+$/.test(length)) return this.read(Number(length));
    if (coding !== 'chunked' || length !== undefined) malformed('framing', headers);
    const chunks = [];
    for (let chunk; (chunk = await this.chunk());) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** The next reply, interim ones included: a head with `body`, `text` and `json`. */
  async reply({ method } = {}) {
    const head = await this.head();
    const body = method === 'HEAD' ? Buffer.alloc(0) : await this.body(head);
    return Object.defineProperties(
      { ...head, body },
      { text: { get: () => String(body) }, json: { get: () => JSON.parse(String(body)) } },
    );
  }

  send(target, options) {
    return this.write(encodeRequest(target, options));
  }

  request(target, options) {
    this.send(target, options);
    return this.reply(options);
  }

  #joined() {
    if (this.#chunks.length !== 1) this.#chunks = [Buffer.concat(this.#chunks)];
    return this.#chunks[0];
  }

  async #waitFor(isReady, what) {
    if (isReady()) return;
    const change = new Promise((resolve) => {
      this.#wake = () => (this.ended || isReady()) && resolve();
      this.#wake();
    });
    await within(change, what);
    if (isReady()) return;
    const unread = JSON.stringify(this.#joined().toString('latin1', 0, 200));
    const message = `${this.error?.code ?? 'closed'} while waiting for ${what}; unread: ${unread}`;
    throw Object.assign(new Error(message), { code: 'CLOSED_EARLY' });
  }
}

function malformed(part, found) {
  throw new Error(`the reply has a malformed ${part}: ${JSON.stringify(found)}`);
}

function addressOf(target) {
  if (!target.url) return target;
  if (target.url.startsWith('unix:')) return { path: target.url.slice('unix:'.length) };
  const { hostname, port } = new URL(target.url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) };
}

/** A request's bytes. A body makes it a POST with a length. A header's value may be an array. */
export function encodeRequest(target, { method, headers, body, version = '1.1' } = {}) {
  const length = body === undefined ? {} : { 'Content-Length': Buffer.byteLength(body) };
  const lines = Object.entries({ Host: 'localhost', ...length, ...headers }).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${value}\r\n`),
  );
  const head = `${method ?? (body === undefined ? 'GET' : 'POST')} ${target} HTTP/${version}\r\n${lines.join('')}\r\n`;
  return Buffer.concat([Buffer.from(head), Buffer.from(body ?? '')]);
}

/** A connection that is closed when the test `t` ends. */
export async function connect(t, server, options) {
  const client = await Client.connect(server, options);
  t.teardown(() => client.destroy());
  return client;
}

/** Runs `use(client)` on a connection of its own. */
export async function withClient(server, use) {
  const client = await Client.connect(server);
  try {
    return await use(client);
  } finally {
    client.destroy();
  }
}

/** One request on a connection of its own. */
export function request(server, target, options) {
  return withClient(server, (client) => client.request(target, options));
}

/** A reply's status, or `'closed'` if the connection ended before the whole reply. Silence still fails. */
export async function outcome(reply) {
  try {
    return (await reply).status;
  } catch (error) {
    if (error.code === 'CLOSED_EARLY') return 'closed';
    throw error;
  }
}
