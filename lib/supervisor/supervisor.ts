// Replaces one release with the next, under `serve` and under `run --supervise`. A release is one version of the code
// with all its threads or processes. No request passes through here.
import { setTimeout as sleep } from 'node:timers/promises';
import { codedError, stackOf } from '../errors.js';
import { report } from '../report.js';
import type { ReleaseLink } from './release-link.js';

/** While requests wait for it, or a command, new code has this long to start, or `timeouts.graceMs` if that is more. */
const LEAST_START_MS = 10_000;

export type Replacement = 'reload' | 'restart';

/** From its call on, it measures how long a release may take. It rejects if that is to give way to a later one. */
export type Patience = () => Promise<unknown>;

/** What differs between the workers of an app and the copies of a program. */
export interface Releases<Code> {
  isStopping(): boolean;
  servingCode(): Code;
  codeOnDisk(): Code;
  /**
   * Resolves once the new release serves, and the old one takes no more work. With `alone`, that has ended already. One
   * that fails, or that outlasts `patience`, is ended, and this rejects.
   */
  start(code: Code, patience: Patience, alone: boolean): Promise<void>;
  /** Each finishes its requests first. Later ones wait. */
  endAll(): Promise<void>;
  /** Starts code that has served before, alone. If that fails, it is treated as a crash. */
  resume(code: Code): Promise<void>;
}

export const serverClosed = (): Error => codedError('ERR_SERVER_CLOSED', 'The server has been closed');

export const failureOf = (how: Replacement, error: unknown): string =>
  `the ${how} failed, and the old code keeps serving: ${stackOf(error)}`;

/** The old code has not come back either. */
class RestartFailure extends Error {
  constructor(cause: unknown) {
    super(`the restart failed, and the server has stopped: ${stackOf(cause)}`, { cause });
  }
}

class Overtaken extends Error {}

interface Turn {
  overtake(): void;
  /** The outcome of the turn after it. */
  next?: Promise<void>;
}

export class Supervisor<Code = unknown> {
  readonly startMs: number;
  readonly limit: Patience = () => sleep(this.startMs, undefined, { ref: false });
  private turns: Promise<unknown> = Promise.resolve();
  private lastTurn: Turn | undefined;

  constructor(
    private readonly releases: Releases<Code>,
    private readonly graceMs: number,
    private readonly link: ReleaseLink | undefined,
  ) {
    this.startMs = Math.max(LEAST_START_MS, graceMs);
  }

  /** For `server.reload()`. The new code may take any time to load, until a later reload is waiting. */
  reload(): Promise<void> {
    return this.inTurn((overtaken) => this.replace('reload', overtaken));
  }

  /**
   * For a person's command or signal, whose outcome is reported. A command waits for its answer, so it has a `limit`.
   * The new code starts in the new release's folder, so that its relative paths lead there.
   */
  obey(how: Replacement, limit?: Patience): Promise<void> {
    const onFailure = (error: unknown): never => {
      if (this.releases.isStopping()) throw error instanceof RestartFailure ? error : serverClosed();
      const gaveWay = error instanceof Overtaken;
      report('%s', gaveWay ? `the ${how} is still loading, and gives way to the next` : failureOf(how, error));
      throw gaveWay ? error : new Error(failureOf(how, error), { cause: error });
    };
    return this.inTurn((overtaken) =>
      this.replace(how, limit ?? overtaken, this.link).then(() => report('%sed', how), onFailure),
    );
  }

  /**
   * Steps run one at a time. Code that never finishes loading must not keep out its own repair, so `overtaken` rejects
   * when the next step has waited for `timeouts.graceMs`. A step that fails for that reason ends as the next one does.
   */
  inTurn(step: (overtaken: Patience) => Promise<void>): Promise<void> {
    const turn = {} as Turn;
    const overtaken = new Promise<void>((resolve) => (turn.overtake = resolve));
    const ended = this.turns.then(() => step(() => overtaken.then(() => Promise.reject(new Overtaken()))));
    const done = ended.catch((error: unknown) => (error instanceof Overtaken ? turn.next : Promise.reject(error)));
    if (this.lastTurn) {
      this.lastTurn.next = done;
      setTimeout(this.lastTurn.overtake, this.graceMs).unref();
    }
    this.turns = ended.catch(() => {});
    this.lastTurn = turn;
    return done;
  }

  private async replace(how: Replacement, patience: Patience, link?: ReleaseLink): Promise<void> {
    const { releases } = this;
    if (releases.isStopping()) throw serverClosed();
    let ended: Code | undefined;
    const startNew = async (): Promise<void> => {
      const [code, old] = [releases.codeOnDisk(), releases.servingCode()];
      if (how === 'reload') return releases.start(code, patience, false);
      await releases.endAll();
      ended = old;
      await releases.start(code, patience, true);
    };
    try {
      await (link ? link.enterFor(startNew) : startNew());
    } catch (error) {
      if (ended === undefined) throw error;
      // Only here is the working directory the old code's again.
      await releases.endAll();
      await releases.resume(ended);
      throw releases.isStopping() ? new RestartFailure(error) : error;
    }
  }
}
