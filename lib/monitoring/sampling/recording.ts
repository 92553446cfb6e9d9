// What one thread has sampled, as it travels to `pentaloop profile`.

export interface SamplingOrder {
  /** Tells one command from another. */
  id: string;
  durationMs: number;
  allocations: boolean;
}

/** `runtime` is Node, V8 and pentaloop. */
export type Origin = 'program' | 'library' | 'runtime';

export interface SampledFunction {
  name: string;
  /** A path, a URL, or empty for a built-in function. */
  file: string;
  /** Where it begins. Both count from 1. */
  line: number;
  column: number;
  mapped: boolean;
  origin: Origin;
  /** Set if it is no function of the server's, but marks the call of this route's handlers. */
  marks?: number;
  /** The one route in whose handler it lies, and the one whose handler can call it. */
  handles?: number;
  serves?: number;
}

/** The name of any function of an addon. */
export const NATIVE_CODE = '(native code)';

/** Whose a sample is: the index of a route, or one of these. */
export const Owner = {
  Outside: -1,
  /** Requests were not followed just then, or it may be the work of one that began before they were. */
  Unknown: -2,
} as const;

export interface Recording {
  /** Two may have the same name. */
  routes: string[];
  functions: SampledFunction[];
  /** A tree of calls. A parent comes before its children, and -1 stands for none. */
  calls: [parent: number, fn: number][];
  /** In the order of time. */
  samples: [call: number, owner: number, sinceLastUs: number][];
  /** What was allocated meanwhile, and is still alive. */
  alive: [call: number, bytes: number][];
  /** By route, the time for which its requests were followed at work. */
  followedMs: number[];
  durationMs: number;
  /** What V8 was asked to leave between two samples. */
  intervalMs: number;
  idleMs: number;
  /** Its time on a CPU. */
  ranMs: number;
  /** The time for which the thread was ready to run, and got no CPU. */
  waitedMs: number;
  /** How long V8 has held the thread in order to start. */
  pauseMs: number;
}

/** `record` and `discard` both end the sampling. */
export interface SamplingStep {
  step: 'begin' | 'record' | 'discard';
  order: SamplingOrder;
}

export interface StepResult {
  recording?: Recording;
}

/** What a command is sent: that the sampling has begun, and later its recording. Or that another command's is on. */
export type SamplingPiece = StepResult & { taken?: true };
