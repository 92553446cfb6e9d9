// Decides which of a program's servers are in managed mode, and with which options.
import type { NodeServer } from '../../node-http/node-internals.js';
import { report } from '../../report.js';
import type { RunOptions } from '../options.js';
import type { CopyPlan } from '../plan.js';
import type { Listening } from '../servers.js';
import type { Watch } from '../watch.js';
import { Loops } from './loops.js';
import { LoopSettings } from './settings.js';
import { ManagedSpreader, type SendToLoop } from './spreader.js';

/** Whoever runs the loops. */
export interface LoopHost {
  /** The descriptor of their counters. */
  counters: number;
  connect(server: NodeServer): SendToLoop;
}

function hostHere(): LoopHost {
  const loops = new Loops();
  let count = 0;
  return {
    counters: loops.blocks.fd,
    connect() {
      const key = String(count++);
      return (command, fds = []) => loops.run(loops, key, command, fds);
    },
  };
}

export class ManagedMode {
  private readonly forChosen: LoopSettings;
  private readonly forOthers: LoopSettings | undefined;
  private chosen: NodeServer | undefined;

  constructor(
    private readonly options: RunOptions,
    private readonly plan: CopyPlan,
    private readonly watch: Watch,
    readonly host: LoopHost = hostHere(),
  ) {
    const { sticky, limits, timeouts } = options;
    this.forChosen = new LoopSettings(options, plan.spread);
    const general = { sticky, limits: { queue: limits?.queue }, timeouts: { handlerMs: timeouts?.handlerMs } };
    this.forOthers = plan.byRequest ? new LoopSettings(general, plan.spread) : undefined;
  }

  /** What ends the line that says that a server is left to Node. */
  get consequence(): string {
    const { inFront } = this.plan;
    return inFront.length > 0 ? `. So it does not get ${inFront.join(', ')}` : '';
  }

  /** Undefined for a server that stays in direct mode. */
  open(listening: Listening): ManagedSpreader | undefined {
    const settings = this.choose(listening.server) ? this.forChosen : this.forOthers;
    return settings && new ManagedSpreader(listening, settings, this.host.connect(listening.server), this.watch);
  }

  private choose(server: NodeServer): boolean {
    const { inFront } = this.plan;
    const address = server.address();
    const port = typeof address === 'object' ? address?.port : undefined;
    const wanted = this.options.port;
    const isFirst = this.chosen === server || !this.chosen?.listening;
    if (inFront.length === 0) return false;
    if (wanted === undefined ? isFirst : wanted === port) {
      this.chosen = server;
      return true;
    }
    const name = port === undefined ? 'another server' : `port ${port}`;
    const which =
      wanted === undefined ? "the program's first server, unless the option port names another" : `port ${wanted}`;
    report('%s does not get %s. That is for %s', name, inFront.join(', '), which);
    return false;
  }
}
