// Gives a connection's plain requests straight to the callbacks of Node's parser. That is sound only while the parser
// stands between two requests, so every read is followed here, until one comes that this cannot follow.
import { AsyncResource } from 'node:async_hooks';
import { IncomingMessage, maxHeaderSize } from 'node:http';
import type { PortLink } from '../bridge/run.js';
import type { HeadLayout } from './head-layout.js';
import type { NodeParser, NodeServer, NodeSocket } from './node-internals.js';
import { type PlainHead, readPlainHead } from './plain-request.js';
import { shortcuts } from './shortcut-counts.js';
import { expectNoReader } from './unread-request.js';

/** No more of a read is looked at for a head. Its strings keep all of that alive. */
const MOST_HEAD_BYTES = 4096;

/** The bytes of one read. */
export type Input = Pick<PortLink, 'inputBytes' | 'inputText' | 'takeInput'>;

type Keyed = IncomingMessage & { _addHeaderLine: unknown };

const { _addHeaderLine: nodeAddLine } = IncomingMessage.prototype as Keyed;
const hasPlainHeaders = Object.getPrototypeOf(new IncomingMessage(undefined as never).headers) === Object.prototype;
/** Of the request that Node is being given. */
let byKey: PlainHead['byKey'];

/** Spares Node the making of `req.headers`, which it reads for every request. */
export function giveHeaders(req: IncomingMessage, isNodes: boolean): void {
  const headers = byKey;
  byKey = undefined;
  if (!headers || !isNodes || !hasPlainHeaders || (req as Keyed)._addHeaderLine !== nodeAddLine) return;
  shortcuts.headers++;
  req.headers = headers;
}

/** The parser whose request's listeners are being called. */
let emitting: NodeParser | undefined;
const guarded = new WeakSet<NodeServer>();

/** That parser has not seen the request, so a `close()` in a listener would take its connection for idle. */
function spareFromClose(server: NodeServer): void {
  if (guarded.has(server)) return;
  guarded.add(server);
  const own = Object.hasOwn(server, 'closeIdleConnections') ? server.closeIdleConnections : undefined;
  function value(this: NodeServer): void {
    const parser: { socket?: unknown } = emitting ?? {};
    const { socket } = parser;
    parser.socket = { destroy() {} };
    try {
      (own ?? (Object.getPrototypeOf(this) as NodeServer).closeIdleConnections).call(this);
    } finally {
      parser.socket = socket;
    }
  }
  Object.defineProperty(server, 'closeIdleConnections', { value, writable: true, configurable: true });
}

function emitRequest(parser: NodeParser, head: PlainHead, body: Buffer | undefined): void {
  const { kOnHeadersComplete, kOnBody, kOnMessageComplete } = parser.constructor;
  // Past maxHeadersCount, Node leaves headers out.
  byKey = parser.maxHeaderPairs <= 0 || head.headers.length <= parser.maxHeaderPairs ? head.byKey : undefined;
  emitting = parser;
  try {
    parser[kOnHeadersComplete](1, 1, head.headers, head.method, head.url, undefined, undefined, false, true);
  } finally {
    emitting = undefined;
  }
  if (body) parser[kOnBody](body);
  else expectNoReader(parser.incoming);
  parser[kOnMessageComplete]();
  // Node would keep it until it has ended, and listen for that.
  parser.incoming = null;
}

export const inputOf = (bytes: Buffer): Input => ({
  inputBytes: bytes.length,
  inputText: (mostBytes) => bytes.toString('latin1', 0, mostBytes),
  takeInput: (from) => bytes.subarray(from),
});

const EMPTY_REQUEST = Buffer.from('GET / HTTP/1.1\r\n\r\n');
const ignore = (): number => 0;

export class Shortcut {
  /** Of a request that the parser has in hand. Infinity once it is not known where requests begin. */
  private leftBytes = 0;
  private parsed = false;
  /** That of the connection's last request. */
  private layout: HeadLayout | undefined = undefined;
  private readonly mostBytes: number;

  constructor(
    private readonly socket: NodeSocket,
    private readonly parser: NodeParser,
  ) {
    spareFromClose(socket.server);
    this.mostBytes = Math.min(MOST_HEAD_BYTES, socket.server.maxHeaderSize || maxHeaderSize);
  }

  /** For a caller who knows that the next read begins a request. */
  restart(): void {
    this.leftBytes = 0;
  }

  /** The parser counts a new connection as busy, for `headersTimeout`, until it has seen a request. It is shown one. */
  markIdle(): void {
    const { parser } = this;
    const { kOnHeadersComplete, kOnMessageComplete } = parser.constructor;
    const [onHeaders, onComplete] = [parser[kOnHeadersComplete], parser[kOnMessageComplete]];
    this.parsed = true;
    parser[kOnHeadersComplete] = parser[kOnMessageComplete] = ignore;
    parser.execute(EMPTY_REQUEST);
    parser[kOnHeadersComplete] = onHeaders;
    parser[kOnMessageComplete] = onComplete;
  }

  /** Call it for each read. Undefined if the bytes are to be given to the socket. */
  headIn(input: Input): PlainHead | undefined {
    const { socket } = this;
    const sizeBytes = input.inputBytes;
    const head = this.leftBytes === 0 ? this.read(input.inputText(this.mostBytes)) : undefined;
    if (this.leftBytes === 0) this.leftBytes = head ? head.sizeBytes + head.bodyBytes : Infinity;
    this.leftBytes = sizeBytes > this.leftBytes ? Infinity : this.leftBytes - sizeBytes;
    // Nothing may wait in the socket, and nobody but node:http may be listening for its bytes.
    const isClear = socket.readableFlowing && socket.readableLength === 0 && socket.listenerCount('data') === 1;
    if (head && this.leftBytes === 0 && isClear && socket.parser === this.parser) return head;
    this.parsed = true;
    return undefined;
  }

  emit(head: PlainHead, input: Input): void {
    shortcuts.heads++;
    if (!this.parsed) this.markIdle();
    const body = head.bodyBytes > 0 ? input.takeInput(head.sizeBytes) : undefined;
    new AsyncResource('HTTPINCOMINGMESSAGE').runInAsyncScope(emitRequest, undefined, this.parser, head, body);
  }

  private read(text: string): PlainHead | undefined {
    let head = this.layout?.read(text);
    if (head) shortcuts.layouts++;
    else this.layout = (head = readPlainHead(text))?.layout;
    return head;
  }
}
