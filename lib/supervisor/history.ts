import type { WorkerList } from '../monitoring/worker-list.js';
import type { Generation, StagePlaces } from './generation.js';
import type { ServerParts } from './supervised-worker.js';

/** What a server remembers beyond its counters. */
export class History {
  private readonly startedAt = process.hrtime.bigint();
  private readonly restarts = new Map<string | undefined, Map<number, number>>();

  noteRestart(workerId: number, stage: string | undefined): void {
    const ofStage = this.restarts.get(stage) ?? new Map<number, number>();
    this.restarts.set(stage, ofStage.set(workerId, (ofStage.get(workerId) ?? 0) + 1));
  }

  workerList(parts: ServerParts, current: Generation | undefined, places: StagePlaces, draining: boolean): WorkerList {
    const pools = current?.pools ?? [];
    // A stage's work can wait for a replacement, but not for one that cannot start.
    const isStuck = pools.some(({ serving, failing }) => serving.length === 0 && failing > 0);
    const isOffline = ({ block }: { block: number }): boolean => parts.counterBlocks.counters.get(block, 'offline') > 0;
    const first = pools.at(0)?.serving ?? [];
    const working = first.length === 0 || isStuck ? 'no workers' : first.every(isOffline) ? 'no broker' : 'ready';
    return {
      model: parts.settings.model,
      state: draining ? 'draining' : current ? working : 'starting',
      failing: pools.reduce((sum, pool) => sum + pool.failing, 0),
      entryBlocks: first.map(({ block }) => block),
      stallMs: parts.settings.timeouts.stallMs,
      startedAt: this.startedAt,
      ownLoops: parts.loops.ownLoops,
      restarts: [...this.restarts.keys()].reduce((sum, stage) => sum + this.restartsOf(stage), 0),
      blocks: parts.counterBlocks.blocks,
      metricTables: parts.metrics.shown,
      workers: pools
        .flatMap((pool) => pool.serving)
        .map(({ block, blocks, context: { workerId, stage, pool }, runner: { pid } }) => {
          return {
            workerId,
            stage,
            ...(pool && { pool }),
            pid,
            block,
            blocks,
            restarts: this.restarts.get(stage)?.get(workerId) ?? 0,
          };
        }),
      relays: pools
        .filter(({ relay }) => relay)
        .map(({ stage, serving }) => ({ stage: stage as string, blocks: serving.map(({ block }) => block) })),
      stages: [...(current?.stages ?? [])].map(([name, { serving }]) => {
        return { name, workers: serving.length, block: places.get(name)?.block ?? 0, restarts: this.restartsOf(name) };
      }),
    };
  }

  private restartsOf(stage: string | undefined): number {
    return [...(this.restarts.get(stage)?.values() ?? [])].reduce((sum, count) => sum + count, 0);
  }
}
