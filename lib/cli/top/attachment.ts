// Stays attached to all processes of a server, as they come and go, and collects what they say.
import { setMaxListeners } from 'node:events';
import { askServer } from '../../monitoring/control.js';
import type { ProcessLook } from '../../monitoring/top/look.js';
import { processesOf } from '../reach.js';
import { backlogOf } from './backlog.js';

/** A process that is suspended must not hold up the figures of the others for long. */
const ANSWER_MS = 3000;

export interface Look {
  processes: ProcessLook[];
  addresses: string[];
  backlog: number | undefined;
}

export class Attachment {
  /** Resolves once the server has ended. */
  readonly ended: Promise<void>;
  private onEnd!: () => void;
  private readonly attached = new Map<number, Promise<unknown>>();
  private readonly left = new AbortController();

  constructor(readonly pid: number) {
    this.ended = new Promise((resolve) => (this.onEnd = resolve));
    // There is one for each process.
    setMaxListeners(0, this.left.signal);
  }

  /** Rejects if the server itself does not answer. */
  async look(): Promise<Look> {
    const [own, ...others] = await processesOf(this.pid, ANSWER_MS);
    const looks = await Promise.all([
      this.lookAt(own.pid),
      ...others.map(({ pid }) => this.lookAt(pid).catch(() => [])),
    ]);
    const addresses = [...new Set([own, ...others].flatMap((each) => each.addresses))];
    return { processes: looks.flat(), addresses, backlog: backlogOf(addresses) };
  }

  leave(): void {
    this.left.abort();
  }

  private async lookAt(pid: number): Promise<ProcessLook> {
    const signal = AbortSignal.timeout(ANSWER_MS);
    await Promise.race([this.attach(pid), new Promise((resolve) => signal.addEventListener('abort', resolve))]);
    return askServer(pid, 'look', undefined, signal);
  }

  private attach(pid: number): Promise<unknown> {
    const call = (onAttached: (piece?: unknown) => void): void =>
      void askServer(pid, 'attach', undefined, this.left.signal, onAttached)
        .catch(() => {})
        .then(() => {
          onAttached();
          this.attached.delete(pid);
          if (pid === this.pid) this.onEnd();
        });
    const attached = this.attached.get(pid) ?? new Promise(call);
    this.attached.set(pid, attached);
    return attached;
  }
}
