import type { Inbound } from '../bridge/inbound.js';
import { Fault, Flag, Kind } from '../bridge/layout.js';
import { type Chunk, MAX_PIECE } from '../bridge/outbound.js';
import type { NamedFile } from '../bridge/sender.js';
import { BodyReader } from '../runtime/request/body.js';
import { bodyUsed } from '../runtime/request/request-body.js';
import { clientGone } from '../runtime/faults.js';
import { LazySignal } from '../runtime/lazy-signal.js';
import type { Job, Link } from '../runtime/link.js';
import { Outflow } from '../runtime/outflow.js';
import type { ReplyHead } from './reply-head.js';

/** Whoever writes a reply in pieces. */
export interface ReplySource {
  /** After `write` has returned false. */
  onRoom(): void;
  /** Nothing more can be sent. The exchange has ended itself. */
  onGone(): void;
  /** The worker is stopping, and the reply is one that `isEndless`. */
  onStop(closing: boolean): void;
}

/** A reply that takes the connection over, or leaves it to the loop. */
export class Switch {
  constructor(readonly perform: (exchange: Exchange) => void) {}
}

/** One HTTP request as a job: its reply on the way out, and the rest of its body on the way in. */
export class Exchange implements Job {
  /** Stages passed so far. */
  hops = 0;
  /** On the registry. A request that has come from another worker has none here. */
  route = -1;
  /** For stall reports. */
  head: Job['head'] = undefined;
  /** The client has gone. */
  gone = false;
  /** The request is a GET, which its client can send again. */
  repeatable = true;
  /** The loop will find out whether a client that has sent its FIN has gone, so the signal waits for that. */
  probed = false;
  private watcher: (() => void) | undefined;
  private state: 'open' | 'replying' | 'replied' | 'done' = 'open';
  private held = false;
  private endless = false;
  private lazySignal: LazySignal | undefined;
  private reader: BodyReader | undefined;
  private outflow: Outflow | undefined;
  private source: ReplySource | undefined;
  /** Runs once the body is no longer being read. */
  private afterBody: (() => void) | undefined;

  constructor(
    readonly link: Link,
    readonly slot: number,
    readonly generation: number,
  ) {}

  get done(): boolean {
    return this.state === 'done';
  }

  /** Nothing of a reply has been sent. */
  get open(): boolean {
    return this.state === 'open';
  }

  /** Whether its loop has the client, and so can send it a file. */
  get takesFiles(): boolean {
    return true;
  }

  get abortion(): LazySignal {
    return (this.lazySignal ??= new LazySignal());
  }

  get signal(): AbortSignal {
    return this.abortion.signal;
  }

  /** The request's, as whole lines. */
  get trailers(): string | undefined {
    return this.reader?.trailers;
  }

  /** Whether the reply is an EventSource's. It would never end, and its client takes an end as a cue to reconnect. */
  isEndless(head: ReplyHead): boolean {
    return head.isEventStream && head.length < 0 && this.repeatable;
  }

  /** Call it before the job outlasts its record. */
  hold(): void {
    if (this.held || this.state === 'done') return;
    this.held = true;
    this.link.hold(this);
  }

  /** `watcher` is told when the client has gone, or may have. It costs less than a signal. */
  watch(watcher: () => void): void {
    this.hold();
    this.watcher = watcher;
    if (this.gone) process.nextTick(watcher);
  }

  /** Closes the connection in place of the reply, or of its rest. */
  hangUp(): void {
    if (this.state !== 'open' && this.state !== 'replying') return;
    this.dropBody();
    this.finish(Flag.Fail);
  }

  /** Ends the job without a reply, as the loop has one. */
  leaveToLoop(): void {
    this.finish(0);
  }

  /** Stops waiting for the rest of the body. */
  dropBody(): void {
    this.reader?.fail(clientGone());
  }

  openBody(): BodyReader {
    this.hold();
    const onIdle = (fault: number): void => {
      if (fault === Fault.ClientGone) this.abortion.abort(clientGone);
      if (this.state === 'replied') this.finish(0);
      this.afterBody?.();
    };
    return (this.reader = new BodyReader(() => this.link.out.signal(this, Kind.Want), onIdle));
  }

  /** Sends a whole head with a 1xx status, unless the reply has begun. */
  sendInterim(head: string): void {
    if (this.open) this.link.out.output(this, Kind.Interim, 0, head, '');
  }

  /** Sends a whole reply. */
  send(head: ReplyHead, type: number, body: Chunk): void {
    if (body.length > MAX_PIECE) return this.sendLarge(head, type, typeof body === 'string' ? Buffer.from(body) : body);
    this.link.out.reply(this, Flag.Last | head.flags | this.leave(), head.status, type, -1, head.text, body);
  }

  /** Leaves the whole reply to the loop. Only if it `takesFiles`. */
  sendFile(head: ReplyHead, file: NamedFile): void {
    this.link.out.file(this, head.flags | this.leave(), head.status, head.text, file);
  }

  /** Begins a reply whose body follows. `length` is -1 if it is not known. */
  begin(head: ReplyHead, type: number, length: number, source?: ReplySource): void {
    const { text, flags, status } = head;
    this.hold();
    this.endless = this.isEndless(head);
    this.state = 'replying';
    this.source = source;
    this.outflow = new Outflow(this.link, Kind.Write, this.slot, this.generation);
    this.outflow.onRoom = () => this.source?.onRoom();
    this.link.out.reply(this, flags, status, type, length, text, '');
    if (this.gone) this.onAbort(true);
    else if (this.link.stopping) this.onStop(this.link.stopping.closing);
  }

  /** False means "wait for `onRoom`". Bytes must stay as they are until then. */
  write(chunk: Chunk): boolean {
    this.outflow?.write('', chunk, true);
    return !this.outflow?.full;
  }

  /**
   * Ends the reply after what has been written. One that has `failed` is cut off, so that the client can tell.
   * `trailers` are whole lines, which only a reply of no stated length can carry.
   */
  end(failed = false, trailers = ''): void {
    if (this.state !== 'replying' || !this.outflow) return;
    if (failed || this.outflow.flushed) return this.finish(failed ? Flag.Fail : Flag.Last, trailers);
    this.outflow.onRoom = () => this.end(false, trailers);
  }

  /** Sends a 101. `ticket` comes back with the connection's Open. */
  switchProtocols({ text, flags }: ReplyHead, ticket: number): void {
    this.link.out.switchProtocols(this, flags | this.leave(), ticket, text);
  }

  /** Gives the job to a stage, by `forward`. Whoever reads the body gets to finish first. */
  handOver(forward: () => void): void {
    if (this.reader?.active) {
      this.afterBody = () => this.handOver(forward);
      return this.reader.hurry();
    }
    this.leave();
    forward();
  }

  onData(record: Inbound): void {
    this.link.stopwatch?.resume(this);
    this.reader?.onData(record);
  }

  onTrailers(record: Inbound): void {
    this.reader?.onTrailers(record);
  }

  onAbort(certain: boolean): void {
    this.gone ||= certain;
    if (certain || !this.probed) this.abortion.abort(clientGone);
    this.watcher?.();
    if (!certain) return;
    this.reader?.fail(clientGone());
    if (this.state !== 'replying') return;
    const { source } = this;
    this.finish(Flag.Fail);
    source?.onGone();
  }

  /** Any other reply has the grace to finish. */
  onStop(closing: boolean): void {
    if (this.endless) this.source?.onStop(closing);
  }

  private sendLarge(head: ReplyHead, type: number, body: Uint8Array): void {
    this.begin(head, type, body.length);
    this.write(body);
    this.end();
  }

  private finish(flags: number, trailers = ''): void {
    this.outflow?.close();
    this.outflow = this.source = undefined;
    this.link.out.output(this, (trailers ? Kind.Trailers : Kind.Finish) | flags | this.leave(), 0, trailers, '');
  }

  /** Notes that the reply is complete. Returns Done, unless the job is still needed for its body. */
  private leave(): number {
    if (this.reader?.active) {
      this.state = 'replied';
      this.reader.hurry();
      return 0;
    }
    this.state = 'done';
    this.afterBody &&= undefined;
    if (this.held) this.link.forget(this);
    this.link.stopwatch?.onReply(this);
    this.reader?.abandon(() => bodyUsed('the request was answered before anything read it'));
    return Flag.Done;
  }
}
