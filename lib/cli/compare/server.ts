// One entrant, served by a process of its own.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import pidusage from 'pidusage';
import type { Stats } from '../../types/server.js';
import type { Answer, Answers, Question } from './answering.js';
import type { Launch } from './launch.js';
import { ProcessGroup } from './process-group.js';

const PATIENCE_MS = { start: 60_000, usage: 10_000, close: 2000 };

/** What went wrong with one model. The comparison goes on without it. */
export class ModelFailure extends Error {}

export interface Usage {
  stats?: Stats;
  /** By process id. */
  cpuMs: Map<number, number>;
  memoryBytes: number;
}

export class ServerProcess {
  private readonly child: ChildProcess;
  private readonly group: ProcessGroup;
  private readonly broken = new AbortController();
  private started = false;

  constructor(private readonly plan: Launch) {
    this.child = fork(join(__dirname, `${plan.main}-main.js`), {
      detached: true,
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.group = new ProcessGroup(this.child);
    this.child.on('message', (answer: Answer) => {
      if ('error' in answer) this.broken.abort(answer.error.message);
    });
    void this.group.ended.then((status) => this.broken.abort(`the server's process ended with ${status}`));
  }

  async start(signal: AbortSignal): Promise<Answers['start']> {
    const { launch, sameAs } = this.plan;
    const address = await this.ask({ ask: 'start', launch }, signal, 'patienceMs' in launch ? launch.patienceMs : 0);
    this.started = true;
    return { sameAs, ...address };
  }

  async usage(signal: AbortSignal): Promise<Usage> {
    const { pids, stats } = await this.ask({ ask: 'usage' }, signal);
    const usage: Usage = { stats, cpuMs: new Map(), memoryBytes: 0 };
    const descendants = await this.descendantsOf(pids[0]);
    // A worker's process may have ended since.
    for (const result of await Promise.allSettled(
      [...new Set([...pids, ...descendants])].map((pid) => pidusage(pid)),
    )) {
      if (result.status === 'rejected' || !result.value) continue;
      usage.cpuMs.set(result.value.pid, result.value.ctime);
      usage.memoryBytes += result.value.memory;
    }
    return usage;
  }

  failure(problem: string): ModelFailure {
    return new ModelFailure(this.group.explain(problem));
  }

  /** Gives the app a moment to run `dispose`. */
  async stop(): Promise<void> {
    if (this.started) await this.ask({ ask: 'close' }).catch(() => undefined);
    this.started = false;
    this.group.kill();
    await this.group.ended;
    pidusage.clear();
  }

  /** They include what the app itself starts, such as a pool of child processes. */
  private async descendantsOf(pid: number): Promise<number[]> {
    const { default: pidtree } = await import('pidtree');
    return pidtree(pid).catch((error: NodeJS.ErrnoException) => {
      // Slim containers lack `ps`. Only a program's copies cannot be found without it.
      if (error.code === 'ENOENT' && this.plan.main !== 'program') return [];
      throw this.failure(`the server's processes could not be listed: ${error.message}`);
    });
  }

  private async ask<Q extends Question>(question: Q, cancel?: AbortSignal, extraMs = 0): Promise<Answers[Q['ask']]> {
    const patienceMs = PATIENCE_MS[question.ask] + extraMs;
    const timer = setTimeout(() => this.broken.abort(`the server did not answer within ${patienceMs} ms`), patienceMs);
    const onCancel = (): void => this.broken.abort('cancelled');
    cancel?.addEventListener('abort', onCancel);
    try {
      cancel?.throwIfAborted();
      // If sending fails the process has ended, which `broken` reports.
      this.child.send(question, () => {});
      const [answer] = (await once(this.child, 'message', { signal: this.broken.signal })) as [Answer];
      return (answer as { value: Answers[Q['ask']] }).value;
    } catch (error) {
      cancel?.throwIfAborted();
      throw this.broken.signal.aborted ? this.failure(String(this.broken.signal.reason)) : error;
    } finally {
      clearTimeout(timer);
      cancel?.removeEventListener('abort', onCancel);
    }
  }
}
