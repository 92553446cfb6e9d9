// The lines that say what runs only in the first copy, and what runs in each although it may be meant to run once.
import childProcess from 'node:child_process';
import fs from 'node:fs';
import threads from 'node:worker_threads';
import { type Frame, isOfProgram, mapIfLoaded, SourceMaps } from '../../monitoring/frames.js';
import { report } from '../../report.js';
import { setImmediate, setTimeout } from '../../timers.js';
import { callers, intercept, packageOf } from './calls.js';
import { isStart } from './cause.js';
import type { Timer } from './timers.js';

/** Much of a start comes just after its `listen()`, and one line should have it all. */
const GATHER_MS = 100;
const CONSUMERS = new Set([
  ...['bullmq', 'bull', 'bee-queue', 'agenda', 'pg-boss', 'graphile-worker', 'amqplib', 'kafkajs', 'sqs-consumer'],
  ...['nats', 'mqtt', '@google-cloud/pubsub', 'discord.js', 'telegraf', 'grammy', 'node-telegram-bot-api', 'chokidar'],
]);

interface Item {
  what: string | undefined;
  frame?: Frame;
}

export class Notice {
  private readonly said = new Set<string>();
  private readonly maps = new SourceMaps();
  private readonly repeated: Item[] = [];
  private state: 'early' | 'due' | 'idle' = 'early';

  constructor(
    private readonly timers: () => Timer[],
    isRecording: () => boolean,
  ) {
    const see = (what: string, depth: number): void => {
      const frame = isStart() && isRecording() && callers().slice(0, depth).find(isOfProgram);
      if (!frame) return;
      this.repeated.push({ what, frame });
      this.update();
    };
    for (const name of ['spawn', 'fork', 'execFile', 'spawnSync', 'execSync', 'execFileSync']) {
      intercept(childProcess, name, (call, args) => (see('a child process', 4), call(...args)));
    }
    for (const name of ['watch', 'watchFile']) {
      intercept(fs, name, (call, args) => (see('a file watcher', 1), call(...args)));
    }
    threads.Worker = new Proxy(threads.Worker, {
      construct: (...args) => (see('a worker thread', 1), Reflect.construct(...args) as object),
    });
  }

  /** There are going to be other copies. */
  begin(): void {
    if (this.state !== 'early') return;
    this.state = 'idle';
    report("each copy has its own variables: what a request changes in one copy's memory, the others do not see");
    this.update();
  }

  update(): void {
    if (this.state !== 'idle') return;
    this.state = 'due';
    // Which timers the start has waited for is settled in an immediate.
    setTimeout(() => setImmediate(() => void this.print()), GATHER_MS).unref();
  }

  private async print(): Promise<void> {
    this.state = 'idle';
    const timers = this.timers().map(({ scheduler, frames }) => ({ what: scheduler, frame: frames.find(isOfProgram) }));
    const consumers = [...new Set(Object.keys(require.cache).map(packageOf))].filter((name) =>
      CONSUMERS.has(name ?? ''),
    );
    const once = await this.list(timers);
    if (once) report('these timers run only in the first copy: %s. --timers-everywhere runs them in each', once);
    const each = await this.list([...this.repeated.splice(0), ...consumers.map((what) => ({ what }))]);
    if (each) report("each copy starts its own: %s. For only one, test that NODE_APP_INSTANCE is '0'", each);
  }

  /** Those that no line has named yet. */
  private async list(items: Item[]): Promise<string> {
    const names: string[] = [];
    for (const { what, frame } of items) {
      const [mapped] = frame ? await this.maps.apply([mapIfLoaded(frame)]) : [];
      const place = mapped && `${mapped.file}:${mapped.line}`;
      const name = what && place ? `${what} at ${place}` : (place ?? what);
      if (!this.said.has(name)) names.push(name);
      this.said.add(name);
    }
    return names.join(', ');
  }
}
