// The releases of a program under `--supervise` and `--watch`, with the ports and the loops that outlast them.
import { nowMs } from '../../bridge/clock.js';
import { host } from '../../bridge/host.js';
import { givenSockets } from '../../supervisor/systemd.js';
import { report } from '../../report.js';
import { Backoff, MOST_FAILED_STARTS, YOUNG_MS } from '../../supervisor/backoff.js';
import { inheritedFlags, ownInspector } from '../../supervisor/process/child.js';
import { ReleaseLink } from '../../supervisor/release-link.js';
import { lackedDescriptors } from '../../supervisor/shortage.js';
import { type Patience, type Releases, serverClosed, Supervisor } from '../../supervisor/supervisor.js';
import { resolveEntry } from '../entry.js';
import type { Loops } from '../managed/loops.js';
import type { Program } from '../options.js';
import { KeptPorts } from './kept-ports.js';
import type { ReleaseStart } from './messages.js';
import { type Code, type Ending, ProgramRelease, type ReleaseEvents } from './release.js';

/** A command waits this long for the old release to stop accepting. That may be stuck. */
const LEAVING_MS = 2000;
/** A program may be past its limit from the start. */
const LONGEST_RENEWAL_PAUSE_MS = 60_000;
const FRESH_MS = 10_000;

export type Exit = Pick<Ending, 'code' | 'signal'>;

/** Where in this process it was noticed would tell the user nothing. */
const failure = (message: string): Error => Object.assign(new Error(message), { stack: undefined });

export class ProgramReleases implements Releases<Code> {
  readonly supervisor: Supervisor<Code>;
  /** Resolves once every process has ended, with how the command is to end. */
  readonly ended: Promise<Exit>;
  /** Resolves once a release is ready. */
  readonly ready: Promise<void>;
  private onReady: (() => void) | undefined;
  private finish!: (exit: Exit) => void;
  private readonly ports = new KeptPorts();
  private readonly loops: Loops | undefined;
  private readonly releases = new Set<ProgramRelease>();
  private readonly codes = new Set<Code>();
  private readonly crashes = new Backoff();
  private readonly renewals = new Backoff(LONGEST_RENEWAL_PAUSE_MS);
  /** The one that serves, or is to. It may have died, and wait for its replacement. */
  private current!: ProgramRelease;
  /** The one that a command waits for. Its end is that command's to report. */
  private onTrial: ProgramRelease | undefined;
  private replacing: NodeJS.Timeout | undefined;
  private pruning: NodeJS.Timeout | undefined;
  private isRenewing = false;
  private isRestarting = false;
  private hasClosed = false;
  private passedSignal: NodeJS.Signals | undefined;
  private restarts = 0;

  /** `script` is as the user has named it. */
  constructor(
    private readonly program: Program,
    private readonly script: string,
    private readonly adminFd: number | undefined,
    ManagedLoops: typeof Loops | undefined,
  ) {
    this.loops = ManagedLoops && new ManagedLoops((key) => this.ports.all.some(({ name }) => name.key === key));
    this.supervisor = new Supervisor(this, program.graceMs, ReleaseLink.find());
    this.ended = new Promise((resolve) => (this.finish = resolve));
    this.ready = new Promise((resolve) => (this.onReady = resolve));
    this.employ(this.spawn(this.codeOnDisk(), false));
  }

  /** Of the first copy of each release. */
  get pids(): number[] {
    return [...this.releases].map(({ pid }) => pid);
  }

  isStopping(): boolean {
    return this.hasClosed;
  }

  servingCode(): Code {
    return this.current.code;
  }

  /** A link on the way to the script may lead to another folder by now. */
  codeOnDisk(): Code {
    try {
      return { script: resolveEntry(this.script), cwd: process.cwd() };
    } catch (error) {
      throw Object.assign(error as Error, { stack: undefined });
    }
  }

  async start(code: Code, patience: Patience, alone: boolean): Promise<void> {
    const old = this.current;
    // Or both would bind the same port.
    if (!alone) await old.until(() => old.listenedAt !== Infinity || old.ending, this.supervisor.startMs);
    const next = alone ? this.spawnAlone(code) : this.spawn(code, true);
    const error = await this.trial(next, patience, alone);
    if (error && !alone) this.prune();
    if (error) throw error;
    // The old one may have crashed meanwhile, and been replaced.
    const last = this.current;
    this.employ(next);
    if (alone) return;
    void last.leave(false);
    await last.until(() => last.allSaid('leaving'), LEAVING_MS);
  }

  async endAll(): Promise<void> {
    if (this.hasClosed) throw serverClosed();
    this.isRestarting = true;
    clearTimeout(this.replacing);
    await Promise.all([...this.releases].map((release) => release.leave(true)));
  }

  async resume(code: Code): Promise<void> {
    this.employ(this.spawnAlone(code));
    await this.current.until(() => this.current.isReady || this.current.ending, this.supervisor.startMs);
  }

  /** For `watch`. Whatever is on disk runs, and nothing waits for it. False if a start is on its way already. */
  async restartAtChange(): Promise<boolean> {
    if (this.isRestarting) return false;
    this.isRestarting = true;
    const step = async (): Promise<void> => {
      await this.endAll();
      this.employ(this.spawnAlone({ script: this.program.script, cwd: process.cwd() }));
    };
    await this.supervisor.inTurn(step).catch(() => {});
    return true;
  }

  /** Resolves late if the program is stuck. One that is starting has its own limit of time. */
  async isAlive(): Promise<boolean> {
    const { current } = this;
    if (current !== this.onTrial) await current.probe();
    return true;
  }

  /** The program hears it, as it would under `node`. If it dies of it, so does the command. */
  pass(signal: NodeJS.Signals, toGroup: boolean): void {
    this.passedSignal = signal;
    this.current.signal(signal, toGroup);
  }

  /** Nothing is started any more, and the command ends as the program does. */
  stop(signal: NodeJS.Signals, toGroup: boolean): void {
    this.pass(signal, toGroup);
    if (this.program.watchList) setTimeout(() => this.current.kill(), this.program.graceMs).unref();
    const { current } = this;
    const wasRunning = !current.ending;
    this.close(() => (wasRunning && current.ending ? current.ending : { code: null, signal }));
  }

  private close(exit: () => Exit): void {
    if (this.hasClosed) return;
    this.hasClosed = true;
    clearTimeout(this.replacing);
    // The program's own server.close() then closes the port.
    this.closePorts(() => true);
    if (this.onTrial !== this.current) void this.onTrial?.leave(true);
    void Promise.all([...this.releases].map((release) => release.until(() => release.isGone))).then(() => {
      this.closePorts(() => true);
      this.ports.removeFiles();
      this.finish(exit());
    });
  }

  private spawn(code: Code, waits: boolean): ProgramRelease {
    if (this.hasClosed) throw serverClosed();
    const [ports, sockets] = [this.ports.all, givenSockets()];
    const start: ReleaseStart = {
      type: 'start',
      program: { ...this.program, script: code.script },
      hasSources: code.sources !== undefined,
      fds: [
        code.sources ?? [],
        ports.map(({ fd }) => fd),
        this.loops?.blocks.fd ?? [],
        this.adminFd ?? [],
        sockets,
      ].flat(),
      activated: sockets.length,
      managed: this.loops !== undefined,
      ports: ports.map(({ name }) => name),
      expected: ports.map(({ name }) => name.key).filter((key) => this.current.open.has(key)),
      waits,
      restarts: this.restarts,
    };
    const events: ReleaseEvents = { onChange: () => this.onChange(), onUnfit: (reason) => this.renew(release, reason) };
    const { flags = inheritedFlags() } = this.program;
    // A release that still runs has the debugging port.
    const allFlags = [...flags, ...([...this.releases].some(({ ending }) => !ending) ? ownInspector(flags) : [])];
    const release: ProgramRelease = new ProgramRelease(code, start, this.ports, this.loops, events, allFlags);
    this.releases.add(release);
    this.codes.add(code);
    void release.until(() => release.isGone).then(() => this.releases.delete(release));
    return release;
  }

  private spawnAlone(code: Code): ProgramRelease {
    this.isRestarting = false;
    return (this.current = this.spawn(code, this.program.options.waitReady === true));
  }

  /** Resolves with why the release cannot serve, once it is gone. One that is `alone` may give up some ports. */
  private async trial(release: ProgramRelease, patience: Patience, alone: boolean): Promise<Error | undefined> {
    const expected = this.ports.all.map(({ name }) => name);
    this.onTrial = release;
    await Promise.race([release.until(() => release.isReady || release.ending), patience()]);
    this.onTrial = undefined;
    const { ending, open } = release;
    const willDo = !this.program.options.waitReady && (expected.length === 0 || (alone && open.size > 0));
    if (!ending && !this.hasClosed && (release.isReady || willDo)) return undefined;
    release.kill();
    await release.until(() => release.isGone);
    if (ending) return failure(`the new release ${ending.how}${ending.stack ? `: ${ending.stack}` : ''}`);
    const missing = expected.filter(({ key }) => !open.has(key)).map(({ label }) => label);
    const what = missing.length > 0 ? `did not listen on ${missing.join(' and ')}` : 'was not ready';
    return failure(
      `the new release ${what} within ${this.supervisor.startMs} ms. For a slow start, raise timeouts.graceMs`,
    );
  }

  /** Makes it the one that serves, and that is replaced if it dies. */
  private employ(release: ProgramRelease): void {
    clearTimeout(this.replacing);
    this.current = release;
    for (const code of this.codes) {
      if (code === release.code || code === this.onTrial?.code) continue;
      this.codes.delete(code);
      if (code.sources !== undefined) host.close(code.sources);
    }
    void release.until(() => release.isReady || release.ending, this.supervisor.startMs).then(() => release.serve());
    void release.until(() => release.ending).then(() => this.onEnd(release, release.ending as Ending));
  }

  private onEnd(release: ProgramRelease, ending: Ending): void {
    if (release !== this.current || this.isRestarting || this.hasClosed) return;
    const { options, watchList, standIn } = this.program;
    // What a launcher has started may be a build step, until it listens.
    if (standIn !== undefined && this.onReady && release.listenedAt === Infinity) return this.close(() => ending);
    const hasFinished = ending.code === 0 && (release.open.size === 0 || release.ranOutOfWork);
    const young = nowMs() - Math.min(release.listenedAt, release.spawnedAt + this.supervisor.startMs) < YOUNG_MS;
    // A shortage passes, so it is no reason to give up a program that has served.
    const isExcused = !this.onReady && ending.error !== undefined && lackedDescriptors(ending.error);
    this.crashes.noteDeath(young, young && !release.hasHadWork && !isExcused);
    // It may want a port that is kept here under another address.
    if (ending.stack?.includes('EADDRINUSE') && release.open.size === 0 && this.ports.all.length > 0 && watchList) {
      this.closePorts(() => true);
      return void this.restartAtChange();
    }
    if (ending.signal && ending.signal === this.passedSignal) return this.close(() => ending);
    if (!options.supervise || hasFinished || this.crashes.isCrashLoop) {
      if (watchList) return report('the program %s. A change starts it again', ending.how);
      if (hasFinished) return this.close(() => ending);
      const last = `The last time, it ${ending.how}${ending.stack ? `: ${ending.stack}` : ''}`;
      report(
        'crash loop: the program has died %d times as it started, so the command ends. %s',
        MOST_FAILED_STARTS,
        last,
      );
      return this.close(() => ({ code: ending.code || 1, signal: null }));
    }
    report('the program %s, and is started again', ending.how);
    this.restarts++;
    const replace = (): void => this.employ(this.spawn(release.code, options.waitReady === true));
    this.replacing = setTimeout(replace, this.crashes.pauseMs);
  }

  /** Replaces a release that still runs, with the same code. */
  private renew(release: ProgramRelease, reason: string): void {
    if (release !== this.current || this.isRenewing) return;
    this.isRenewing = true;
    this.renewals.noteDeath(nowMs() - release.listenedAt < FRESH_MS + this.renewals.pauseMs, false);
    const step = async (): Promise<void> => {
      if (release !== this.current || release.ending || this.hasClosed) return;
      report('the program %s, and is replaced', reason);
      this.restarts++;
      await this.start(release.code, this.supervisor.limit, false);
    };
    setTimeout(() => {
      this.supervisor
        .inTurn(step)
        .catch((error: Error) => this.hasClosed || report('it goes on, since %s', error.message))
        .finally(() => (this.isRenewing = false));
    }, this.renewals.pauseMs).unref();
  }

  /** A program that closes its server may be about to crash, so its port is kept for a while. */
  private onChange(): void {
    const { current } = this;
    current.offerConnections();
    if (current.isReady) this.onReady = void this.onReady?.();
    if (this.ports.all.every(({ name }) => current.open.has(name.key))) this.pruning = void clearTimeout(this.pruning);
    else this.pruning ??= setTimeout(() => this.prune(), this.supervisor.startMs).unref();
  }

  private prune(): void {
    const { current } = this;
    this.pruning = void clearTimeout(this.pruning);
    if (this.onTrial || this.isRestarting || current.ending || current.listenedAt === Infinity) return;
    this.closePorts((key) => !current.open.has(key));
    this.ports.removeFiles();
  }

  private closePorts(isUnwanted: (key: string) => boolean): void {
    for (const key of this.ports.all.map(({ name }) => name.key).filter(isUnwanted)) {
      this.ports.close(key);
      for (const release of this.releases) release.send({ type: 'forget', key });
    }
    this.loops?.review();
  }
}
