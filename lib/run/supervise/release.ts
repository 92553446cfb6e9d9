// One life of a supervised program, with all its copies, as the supervisor sees it.
import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { nowMs } from '../../bridge/clock.js';
import { host } from '../../bridge/host.js';
import { ledger, Standing } from '../../bridge/ledger.js';
import { processes } from '../../bridge/processes.js';
import { encodeMessage, IpcChannel } from '../../ipc-channel.js';
import { Child, type Exit } from '../../supervisor/process/child.js';
import { relayParentMessages } from '../../supervisor/process/parent-messages.js';
import type { Loops } from '../managed/loops.js';
import type { KeptPorts } from './kept-ports.js';
import { FIRST_COPY_FDS, type FromSupervised, type ReleaseStart, type ToSupervised } from './messages.js';

/** How many connections are on their way to it at a time. */
const BATCH = 64;
/** For the other copies' handlers of `exit`, such as a logger's. */
const LAST_CALL_MS = 2000;

/** What a release runs. A replacement gets the same, whatever is on disk by then. */
export interface Code {
  cwd: string;
  script: string;
  /** The descriptor of its modules, once a release has saved them. */
  sources?: number;
}

export interface ReleaseEvents {
  /** It has opened or closed a port, or has left connections behind. */
  onChange(): void;
  onUnfit(reason: string): void;
}

export interface Ending extends Exit {
  stack: string | undefined;
}

interface Copy {
  ipc: IpcChannel<ToSupervised | ReleaseStart, FromSupervised>;
  said: Set<FromSupervised['type']>;
  /** Ends it. */
  cut(): void;
}

function answerStop(fd: number, turn: number): void {
  try {
    writeSync(fd, encodeMessage(turn));
  } catch {
    // The copy has died meanwhile.
  }
}

export class ProgramRelease {
  /** The keys of the ports on which it listens. */
  readonly open = new Set<string>();
  readonly spawnedAt = nowMs();
  /** When it first listened. */
  listenedAt = Infinity;
  hasHadWork = false;
  /** How its first copy has ended. The others may still be finishing their requests. */
  ending: Ending | undefined;
  private readonly child: Child;
  private readonly first: Copy | undefined;
  /** Those that are alive. */
  private readonly copies = new Set<Copy>();
  private readonly waiters = new Set<() => void>();
  private readonly graceMs: number;
  /** While it is `starting`, it accepts connections already, but some copy may not listen yet. */
  private state: 'waiting' | 'starting' | 'serving';
  private awaitsSign: boolean;
  private stack: string | undefined;
  private timedOut = false;
  /** Why it has been killed, if a descriptor of its could not be received. */
  private shortage: Error | undefined;
  private sent: number[] = [];
  private leaving: Promise<void> | undefined;

  constructor(
    readonly code: Code,
    start: ReleaseStart,
    private readonly ports: KeptPorts,
    private readonly loops: Loops | undefined,
    private readonly events: ReleaseEvents,
    flags: string[],
  ) {
    this.graceMs = start.program.graceMs;
    this.state = start.waits ? 'waiting' : 'starting';
    this.awaitsSign = start.program.options.waitReady === true;
    this.child = new Child(join(__dirname, 'release-main.js'), {
      cwd: code.cwd,
      flags,
      stdin: 'inherit',
      more: this.awaitsSign || process.connected ? ['pair', 'ipc'] : ['pair'],
      // Or it would get a terminal's signals twice, and many programs take the second for "do not wait".
      detached: true,
    });
    // Its last messages and connections come first.
    this.child.onEnd('exit', (exit) => {
      void this.until(() => !this.copies.has(this.first as Copy)).then(() => this.onExit(exit));
    });
    const child = this.child.process;
    if (!child) return;
    child.on('message', (message) => {
      if (message === 'ready') this.awaitsSign = false;
      this.update();
    });
    if (process.connected) relayParentMessages(child);
    this.first = this.join(this.child.socket(FIRST_COPY_FDS.messages), this.child.ends[0], () => this.child.kill());
    this.send(start);
  }

  /** Every copy listens as it is expected to, and the program has said so if it has to. */
  get isReady(): boolean {
    return !this.awaitsSign && this.copies.size > 0 && this.allSaid('ready');
  }

  /** Nothing kept its event loop alive, so its exit was no call of `process.exit()`. */
  get ranOutOfWork(): boolean {
    return this.first?.said.has('idle') === true;
  }

  get pid(): number {
    return this.child.pid;
  }

  get isGone(): boolean {
    return this.ending !== undefined && this.copies.size === 0;
  }

  /** Resolves once `condition`, which is about this release, holds, or after `limitMs`. */
  until(condition: () => unknown, limitMs?: number): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.waiters.delete(check);
        resolve();
      };
      const check = (): void => void (condition() && finish());
      const timer = limitMs === undefined ? undefined : setTimeout(finish, limitMs);
      this.waiters.add(check);
      check();
    });
  }

  allSaid(type: FromSupervised['type']): boolean {
    return [...this.copies].every(({ said }) => said.has(type));
  }

  /** Resolves once the first copy's thread has answered, or that has ended. */
  probe(): Promise<void> {
    this.first?.said.delete('alive');
    this.send({ type: 'probe' });
    return this.until(() => this.ending ?? this.first?.said.has('alive'));
  }

  serve(): void {
    if (this.state === 'waiting') this.send({ type: 'serve' });
    this.state = 'serving';
    this.events.onChange();
  }

  /** Gives it the connections that wait, once all copies can take their share. */
  offerConnections(): void {
    const allListen = [...this.copies].every((copy) => copy === this.first || copy.said.has('ready'));
    const takesThem = this.state === 'serving' || (this.state === 'starting' && allListen);
    if (!takesThem || this.leaving || this.ending || this.sent.length > 0) return;
    const taken = this.ports.takeWaiting(this.open, BATCH);
    this.sent = taken.fds;
    if (taken.fds.length > 0) this.send({ type: 'connections', ...taken });
  }

  send(message: ToSupervised | ReleaseStart): void {
    if (this.ending) return;
    try {
      if ('fds' in message) message.fds.forEach(this.child.pass);
      this.first?.ipc.send(message);
    } catch {
      this.kill();
    }
  }

  /** With `toGroup`, the processes that the program has started get it too, as they would from a terminal. */
  signal(signal: NodeJS.Signals, toGroup = false): void {
    const { pid, exitCode, signalCode } = this.child.process ?? {};
    try {
      if (pid !== undefined && exitCode === null && signalCode === null) process.kill(toGroup ? -pid : pid, signal);
    } catch {
      // It has just died.
    }
  }

  kill(): void {
    for (const copy of this.copies) copy.cut();
  }

  /** The program gets SIGTERM once its requests have finished. Resolves when it is gone. */
  leave(hurried: boolean): Promise<void> {
    return (this.leaving ??= this.end(hurried));
  }

  private async end(hurried: boolean): Promise<void> {
    const deadline = nowMs() + this.graceMs;
    // First, so that no request is on its way to a copy that says it has none.
    if (this.loops) await this.loops.retireAll(this, deadline);
    for (const { ipc } of this.copies) ipc.send({ type: 'leave', hurried });
    // One that has not listened has no requests, and may be too busy to say so.
    await this.until(() => this.listenedAt === Infinity || this.allSaid('drained'), Math.max(0, deadline - nowMs()));
    this.signal('SIGTERM');
    await this.until(() => this.ending, this.graceMs);
    this.first?.cut();
    await this.until(() => this.ending);
    for (const { ipc } of this.copies) ipc.send({ type: 'end' });
    await this.until(() => this.isGone, LAST_CALL_MS);
    this.kill();
    await this.until(() => this.isGone);
  }

  private join(socket: Duplex, ledgerFd: number, cut: () => void): Copy {
    let openSockets = 2;
    const onClose = (): void => {
      if (--openSockets > 0) return;
      cut();
      this.copies.delete(copy);
      if (copy === this.first || this.copies.size === 0) this.loops?.onDeath(this, this.copies.size === 0);
      this.update();
    };
    const ipc: Copy['ipc'] = new IpcChannel(socket, (message) => this.onMessage(copy, message), onClose);
    const copy: Copy = { ipc, said: new Set(), cut };
    const keeper = ledger.keep(ledgerFd, () => {
      const { left, ended, timedOut } = keeper.takeNews();
      for (const connection of left) this.ports.takeOver(connection, timedOut);
      if (copy === this.first) this.timedOut = timedOut;
      if (ended) onClose();
      this.update();
    });
    this.copies.add(copy);
    return copy;
  }

  private onMessage(copy: Copy, message: FromSupervised): void {
    const fds = this.receive('fds' in message ? message.fds.length : 0);
    if (!fds) return;
    copy.said.add(message.type);
    switch (message.type) {
      case 'listening':
        if (fds.length > 0) this.ports.add(message.port, fds[0]);
        this.open.add(message.port.key);
        this.listenedAt = Math.min(this.listenedAt, nowMs());
        break;
      case 'closed':
        this.open.delete(message.key);
        break;
      case 'copy':
        this.addCopy(fds);
        break;
      case 'loop':
        this.loops?.run(this, message.key, message.command, fds);
        if (message.command.type === 'stop') answerStop(fds[0], message.command.turn);
        fds.forEach(host.close);
        break;
      case 'sources':
        this.code.sources = fds[0];
        break;
      case 'threw':
        if (copy === this.first) this.stack = message.stack;
        break;
      case 'unfit':
        this.events.onUnfit(message.reason);
        break;
      case 'took':
        for (const fd of this.sent.splice(0)) host.close(fd);
        break;
      case 'worked':
        this.hasHadWork = true;
    }
    this.update();
  }

  /** Undefined if this process has no room for them. They would no longer match their messages, so the release ends. */
  private receive(count: number): number[] | undefined {
    const fds: number[] = [];
    try {
      while (!this.shortage && fds.length < count) fds.push(processes.receiveDescriptor(this.child.parentWatch));
    } catch (error) {
      this.shortage = error as Error;
      fds.forEach(host.close);
      this.kill();
    }
    return this.shortage ? undefined : fds;
  }

  /** This duplicate of its parent watch lets a copy finish its requests after the first copy has died. */
  private addCopy([messages, ledgerFd, parentWatch]: number[]): void {
    const held = [parentWatch];
    const { ipc } = this.join(new Socket({ fd: messages }), ledgerFd, () => held.splice(0).forEach(host.close));
    if (this.leaving) ipc.send({ type: 'leave', hurried: true });
  }

  private onExit(exit: Exit): void {
    const { timedOut, shortage } = this;
    this.ending = { ...exit, stack: exit.code ? this.stack : undefined };
    if (timedOut) this.ending.how = 'was stuck for longer than timeouts.handlerMs';
    if (shortage)
      Object.assign(this.ending, { how: `was ended for want of descriptors (${shortage.message})`, error: shortage });
    this.child.cut();
    for (const fd of this.sent.splice(0)) this.ports.takeOver({ fd, standing: Standing.Idle });
    this.update();
    void this.leave(true);
  }

  private update(): void {
    for (const check of this.waiters) check();
    this.events.onChange();
  }
}
