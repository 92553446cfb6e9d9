// Starts the copies beyond the first, replaces those that die, and ends them with the first.
import { type ChildProcess, spawn } from 'node:child_process';
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers';
import { Counters } from '../bridge/counters.js';
import { Table } from '../metrics/table.js';
import { report } from '../report.js';
import { blockOf, type WatchSpec } from './watch.js';

export interface CopySpec extends WatchSpec {
  folder: string;
  /** As the program is to see them. */
  nodeOptions?: string;
}

/** A copy's descriptors. It takes the end of the first for the end of the first copy. */
export const LIFELINE_FD = 3;
const COUNTERS_FD = 4;
const METRICS_FD = 5;
export const SPEC_VARIABLE = 'PENTALOOP_COPY';

const ENDING_SIGNALS = ['SIGTERM', 'SIGINT'];
const PASSED_SIGNALS = [...ENDING_SIGNALS, 'SIGHUP', 'SIGQUIT', 'SIGUSR2'];
/** A copy that has lived this long is replaced at once. */
const STEADY_MS = 5000;
const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 10_000;

interface Copy {
  workerId: number;
  child: ChildProcess | undefined;
  restarts: number;
  delayMs: number;
}

const lifelineOf = (child: ChildProcess): Socket | undefined => child.stdio?.[LIFELINE_FD] as Socket | undefined;

export class Copies {
  private readonly copies: Copy[];
  /** As they were before the program could change them. */
  private readonly surroundings = { cwd: process.cwd(), env: { ...process.env }, execArgv: [...process.execArgv] };

  constructor(
    private readonly spec: CopySpec,
    count: number,
    private readonly wanted: () => boolean,
    private readonly onChange: () => void,
  ) {
    this.copies = Array.from({ length: count - 1 }, (_, index) => ({
      workerId: index + 1,
      child: undefined,
      restarts: 0,
      delayMs: 0,
    }));
    this.passSignals();
  }

  /** Those that do not run. */
  start(): void {
    for (const copy of this.copies) this.launch(copy);
  }

  list(): { workerId: number; pid: number; restarts: number }[] {
    return this.copies.map(({ workerId, child, restarts }) => ({ workerId, pid: child?.pid ?? 0, restarts }));
  }

  /** How many have failed soon after their start, and wait for the next try. */
  get failing(): number {
    return this.copies.filter(({ child, delayMs }) => !child && delayMs > 0).length;
  }

  /** The process exits, so this cannot wait in the event loop. In a container, nothing would outlive it. */
  end(): void {
    const deadline = performance.now() + this.spec.program.graceMs;
    const lifelines = this.copies.flatMap(({ child }) => (child && lifelineOf(child)) ?? []);
    for (const lifeline of lifelines) lifeline.write('end');
    const pause = new Int32Array(new SharedArrayBuffer(4));
    // This wait is no stall.
    const beats = new Counters(this.spec.counters).cell(blockOf(0), 'beat');
    for (const lifeline of lifelines) {
      for (; isOpen(lifeline) && performance.now() < deadline; beats[0]++) Atomics.wait(pause, 0, 0, 2);
    }
    for (const { child } of this.copies) child?.kill('SIGKILL');
  }

  private launch(copy: Copy): void {
    if (copy.child || !this.wanted()) return;
    const { cwd, env, execArgv } = this.surroundings;
    const { counters, metrics } = this.spec;
    const { workerId } = copy;
    const spec: CopySpec = { ...this.spec, workerId, counters: COUNTERS_FD, metrics: metrics && METRICS_FD };
    spec.nodeOptions = env.NODE_OPTIONS;
    const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'copy-preload.js'))} ${env.NODE_OPTIONS ?? ''}`;
    // The debugger's port is the first copy's.
    const flags = execArgv.filter((flag) => !flag.startsWith('--inspect'));
    const child = (copy.child = spawn(process.execPath, [...flags, join(__dirname, 'copy-main.js')], {
      cwd,
      env: { ...env, NODE_OPTIONS, [SPEC_VARIABLE]: JSON.stringify(spec) },
      stdio: ['ignore', 'inherit', 'inherit', 'pipe', counters, metrics ?? 'ignore'],
      // Or it would get a terminal's signals twice.
      detached: true,
    }));
    const startedAt = performance.now();
    const onEnd = (how: string): void => {
      if (copy.child === child) this.replace(copy, how, performance.now() - startedAt);
    };
    child.on('exit', (code, signal) => onEnd(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    child.on('error', (error) => onEnd(`did not start (${error.message})`));
    child.unref();
    lifelineOf(child)
      ?.on('error', () => {})
      .unref();
    this.onChange();
  }

  private replace(copy: Copy, how: string, livedMs: number): void {
    lifelineOf(copy.child as ChildProcess)?.destroy();
    copy.child = undefined;
    const counters = new Counters(this.spec.counters);
    for (const name of ['connections', 'bufferBytes', 'inFlight', 'aliveAtMs'] as const) {
      counters.cell(blockOf(copy.workerId), name)[0] = 0;
    }
    if (this.spec.metrics !== undefined) new Table(this.spec.metrics).retire(blockOf(copy.workerId));
    copy.delayMs = livedMs >= STEADY_MS ? 0 : Math.min(LONGEST_DELAY_MS, copy.delayMs * 2 || FIRST_DELAY_MS);
    this.onChange();
    setTimeout(() => {
      if (copy.child || !this.wanted()) return;
      report('copy %d %s, and is started again', copy.workerId, how);
      copy.restarts++;
      this.launch(copy);
    }, copy.delayMs).unref();
  }

  /** A signal that the program handles goes to all copies. Any other ends the first, and so the rest. */
  private passSignals(): void {
    const emit = process.emit as (event: string, ...args: unknown[]) => boolean;
    const { copies } = this;
    process.emit = function (this: unknown, event: string, ...args: unknown[]): boolean {
      for (const { child } of PASSED_SIGNALS.includes(event) ? copies : []) {
        // So that it gets no second one when this copy exits.
        if (child && ENDING_SIGNALS.includes(event)) lifelineOf(child)?.write('told ');
        child?.kill(event as NodeJS.Signals);
      }
      return emit.call(this, event, ...args);
    } as typeof process.emit;
  }
}

function isOpen(lifeline: Socket): boolean {
  const fd = (lifeline as Socket & { _handle: { fd: number } | null })._handle?.fd;
  try {
    return fd !== undefined && readSync(fd, Buffer.alloc(1)) > 0;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EAGAIN';
  }
}
