// The nodes that a front may offer its jobs to: those of its own app that have answered its roll call.
//
// No job is ever published for whoever listens. So another app never sees it, and while no node has answered, it is
// certain that the job has not run. And a node knows every front that may send it one, which departure.ts needs.
import type { Received } from './message.js';

/** A node is asked every second. One that misses two answers gets no offers until it answers again. */
const ABSENT_MS = 2500;

export class Nodes {
  /** The id of another app, or '' for one with a prefix, if a node of it has answered lately. */
  private stranger: { app: string; silentMs: number } | undefined;
  /** How long each has been silent. */
  private readonly all = new Map<string, number>();
  /** The others are leaving. They take only jobs that have been waiting, and only if none stays. */
  private staying: string[] = [];

  constructor(private readonly app: string) {}

  get anyStays(): boolean {
    return this.staying.length > 0;
  }

  pick(evenLeaving: boolean): string | undefined {
    const choice = this.anyStays || !evenLeaving ? this.staying : [...this.all.keys()];
    return choice[Math.floor(Math.random() * choice.length)];
  }

  has(address: string): boolean {
    return this.all.has(address);
  }

  onPresent({ from, note: app }: Received): void {
    if (app !== this.app) return void (this.stranger = { app, silentMs: 0 });
    if (!this.all.has(from)) this.staying.push(from);
    this.all.set(from, 0);
  }

  onHeard(address: string): void {
    if (this.all.has(address)) this.all.set(address, 0);
  }

  onLeaving(address: string): void {
    this.remove(address);
    this.all.set(address, 0);
  }

  onTick(stepMs: number): void {
    for (const [address, silentMs] of this.all) {
      if (silentMs < ABSENT_MS) this.all.set(address, silentMs + stepMs);
      else this.remove(address);
    }
    if (this.stranger && (this.stranger.silentMs += stepMs) > ABSENT_MS) this.stranger = undefined;
  }

  remove(address: string): void {
    this.all.delete(address);
    this.staying = this.staying.filter((other) => other !== address);
  }

  clear(): void {
    this.all.clear();
    this.staying = [];
  }

  /** For the log, when a job finds no node. */
  explainLack(stage: string): string {
    const lack = `no node runs the stage "${stage}"`;
    if (!this.stranger) return `${lack}, so its jobs are refused`;
    const describe = (app: string): string => (app === '' ? 'a broker.prefix' : `the code ${app}`);
    return (
      `${lack} for this app, so its jobs are refused. This front has ${describe(this.app)}, and a node that runs ` +
      `such a stage has ${describe(this.stranger.app)}. If both are the same app, give them the same files or the ` +
      'same broker.prefix'
    );
  }
}
