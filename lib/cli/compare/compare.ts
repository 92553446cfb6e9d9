// The method. Every server stays up from its warm-up to the end and is idle while another is measured. They take
// turns within each repeat, so that drift in the machine hits them alike.
import { arch, cpus, release, totalmem, type } from 'node:os';
import { host } from '../../bridge/host.js';
import { describePoint, labelOf } from './format.js';
import { launchOf, type AppSubject, type ProgramSubject } from './launch.js';
import { measure, type Sample, type Target } from './measure.js';
import type { Progress } from './progress.js';
import { recommend } from './recommend.js';
import type { Contender, Entry, ModelResult, Point, Report, Run } from './report.js';
import { ModelFailure, ServerProcess } from './server.js';
import { reportedOptions, type Settings } from './settings.js';
import { spreadOf, turnsOf } from './statistics.js';
import { summarise } from './summary.js';

/** Latency near the peak rate is mostly queueing, under any model. Servers are run far below it. */
const SHARE_OF_PEAK = 0.2;

interface Entrant extends Contender {
  runs: Run[];
  server?: ServerProcess;
  address?: Target['address'];
  /** The entrant that is the same server, and is measured in its place. */
  original?: Entrant;
}

class Comparison {
  private readonly entrants: Entrant[];
  private readonly peaks: Point[];
  private readonly failures = new Map<Entry, string>();

  constructor(
    private readonly settings: Settings,
    private readonly progress: Progress,
    private readonly signal: AbortSignal,
  ) {
    this.entrants = settings.models.flatMap((model) => {
      const counts = model === 'sped' || model === 'node' || settings.workers.length === 0 ? [null] : settings.workers;
      return counts.map((workers) => ({ model, workers, runs: [] }));
    });
    this.peaks =
      settings.workload.client === 'external'
        ? [{ loop: 'external', connections: null, offeredRate: null }]
        : settings.connections.map((connections) => ({ loop: 'closed', connections, offeredRate: null }));
  }

  async run(subject: AppSubject | ProgramSubject): Promise<ModelResult[]> {
    const { models, repeats, rates, connections } = this.settings;
    const points = this.peaks.length + connections.length * Math.max(1, rates.length);
    this.progress.start(this.entrants.length * (1 + points * repeats));
    try {
      for (const entrant of this.entrants) await this.step(entrant, 'warming up', () => this.start(entrant, subject));
      await this.stopAliases();
      for (const peak of this.peaks) {
        await this.measureAll(peak);
        if (peak.loop === 'external') continue;
        for (const offeredRate of rates.length > 0 ? rates : [this.usualRate(peak)]) {
          await this.measureAll({ ...peak, loop: 'open', offeredRate });
        }
      }
    } finally {
      this.progress.stop();
      await Promise.all(this.entrants.map(({ server }) => server?.stop()));
    }
    return models.map((model) => {
      const own = this.entrants.filter((each) => each.model === model);
      const measured = own.map((each) => each.original ?? each);
      const failed = this.failures.get(measured[0].model) ?? null;
      return {
        model,
        sameAs: own[0].address?.sameAs,
        failed,
        runs: failed ? [] : measured.flatMap(({ runs }) => runs),
      };
    });
  }

  private async start(entrant: Entrant, subject: AppSubject | ProgramSubject): Promise<void> {
    entrant.server = new ServerProcess(launchOf(subject, entrant, this.settings.timeoutMs));
    entrant.address = await entrant.server.start(this.signal);
    const { warmUpMs } = this.settings;
    if (warmUpMs === 0) return;
    // With the most connections, so that `mp` starts all the processes that it will need.
    await measure(
      entrant as Target,
      this.peaks[this.peaks.length - 1],
      { ...this.settings, durationMs: warmUpMs },
      this.signal,
    );
  }

  /** Measuring one server twice would give it two values for each figure, which differ only by noise. */
  private async stopAliases(): Promise<void> {
    const working = this.entrants.filter(({ model }) => !this.failures.has(model));
    for (const entrant of working) {
      entrant.original = working.find(
        ({ model, workers }) => model === entrant.address?.sameAs && workers === entrant.workers,
      );
      if (entrant.original) await entrant.server?.stop();
    }
  }

  private async measureAll(point: Point): Promise<void> {
    const { entrants, settings } = this;
    const samples = entrants.map((): Sample[] => []);
    for (let repeat = 0; repeat < settings.repeats; repeat++) {
      for (const index of turnsOf(entrants.length, repeat)) {
        await this.step(entrants[index], `${describePoint(point)}, repeat ${repeat + 1}`, async () => {
          samples[index].push(await measure(entrants[index] as Target, point, settings, this.signal));
        });
      }
    }
    const paths = settings.workload.client === 'http' ? settings.workload.paths.map(({ path }) => path) : [];
    for (const [index, { model, workers, runs, original }] of entrants.entries()) {
      if (original || this.failures.has(model)) continue;
      runs.push(summarise(point, workers, samples[index], paths, settings.durationMs));
    }
  }

  private async step(entrant: Entrant, what: string, work: () => Promise<void>): Promise<void> {
    this.signal.throwIfAborted();
    if (entrant.original || this.failures.has(entrant.model)) return this.progress.skip();
    this.progress.step(`${labelOf(entrant)}: ${what}`);
    try {
      await work();
    } catch (error) {
      if (!(error instanceof ModelFailure)) throw error;
      const { model, workers } = entrant;
      this.failures.set(model, (workers === null ? '' : `with --workers ${workers}: `) + error.message);
      // It may be spinning, which would slow the others.
      await entrant.server?.stop();
    }
  }

  /** One rate for all, or their latencies could not be compared. */
  private usualRate({ connections }: Point): number {
    const runs = this.entrants.flatMap((entrant) => entrant.runs).filter((run) => run.connections === connections);
    const peak = spreadOf(runs.map(({ rate }) => rate.median))?.median ?? 0;
    return Math.ceil(Number(Math.max(1, peak * SHARE_OF_PEAK).toPrecision(2)));
  }
}

/** Rejects once `signal` has aborted and every process has ended. */
export async function compare(
  subject: AppSubject | ProgramSubject,
  settings: Settings,
  progress: Progress,
  signal: AbortSignal,
): Promise<Report> {
  const results = await new Comparison(settings, progress, signal).run(subject);
  const recommendation = recommend(results, settings.repeats, settings.subject);
  return {
    version: 1,
    createdAt: new Date().toISOString(),
    app: subject.name,
    machine: {
      cpu: cpus()[0]?.model.trim() ?? 'unknown',
      cpus: host.usableCpuCount(),
      memoryBytes: totalmem(),
      os: `${type()} ${release()}`,
      arch: arch(),
      node: process.version,
    },
    options: reportedOptions(settings),
    results,
    recommended: recommendation?.model ?? null,
    recommendation,
  };
}
