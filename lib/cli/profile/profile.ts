// The recordings of all threads as one list of stacks, each with its route and its weight. Every view is made of that.
import { sep } from 'node:path';
import { SourceMaps } from '../../monitoring/frames.js';
import {
  NATIVE_CODE,
  type Origin,
  Owner,
  type Recording,
  type SampledFunction,
} from '../../monitoring/sampling/recording.js';
import { Attribution } from './attribute.js';
import type { Collected } from './collect.js';
import { sum, unsampledWork } from './unsampled.js';

/** One object for each function, in whichever thread. */
export interface Fn {
  name: string;
  file: string;
  line: number;
  column: number;
  origin: Origin;
}

export interface Stack {
  /** A route, or one of the names below. */
  row: string;
  /** The outermost first. */
  frames: Fn[];
  /** Milliseconds or bytes. */
  weight: number;
}

export interface Profile {
  pid: number;
  unit: 'ms' | 'bytes';
  /** Of time, one for each sample and in their order. */
  stacks: Stack[];
  threads: number;
  durationMs: number;
  /** The share of the threads' time in which they slept. */
  idle: number;
  notes: string[];
}

export const OUTSIDE = 'Outside requests';
export const GARBAGE = 'Garbage collection';
export const UNKNOWN = 'Route not known';

/** From this length on, a client may have felt it. */
const NOTED_PAUSE_MS = 50;

const builtIn = (name: string): Fn => ({ name, file: '', line: 0, column: 0, origin: 'runtime' });
const NATIVE = builtIn('(event loop and system calls)');
const UNNAMED = builtIn('(no function known)');
const COLLECTOR = builtIn('(garbage collector)');

class Functions {
  private readonly maps = new SourceMaps();
  private readonly known = new Map<string, Fn>();

  async of(sampled: SampledFunction[]): Promise<Fn[]> {
    const fns: Fn[] = [];
    // One at a time, since the cache of maps is bounded.
    for (const each of sampled) {
      const [{ name, file, line, column }] = await this.maps.apply([each]).catch(() => [each]);
      // A bundle holds libraries too.
      const isBundled = file.includes(`${sep}node_modules${sep}`) && !each.file.includes(`${sep}node_modules${sep}`);
      const origin = isBundled ? 'library' : each.origin;
      fns.push(name === '(program)' ? NATIVE : this.only({ name: name || '(anonymous)', file, line, column, origin }));
    }
    return fns;
  }

  /** V8 does not tell the functions of addons apart, so they go by their callers. */
  nativeIn(caller: Fn): Fn {
    const origin = caller.origin === 'program' ? 'library' : caller.origin;
    return this.only({ ...caller, name: `(native code in ${caller.name})`, origin });
  }

  private only(fn: Fn): Fn {
    const key = JSON.stringify([fn.name, fn.file, fn.line, fn.column]);
    if (!this.known.has(key)) this.known.set(key, fn);
    return this.known.get(key) as Fn;
  }
}

/** How the runtime got to the program is left out. */
async function framesIn({ calls, functions }: Recording, all: Functions): Promise<(call: number) => Fn[]> {
  const fns = await all.of(functions);
  const known = new Map<number, Fn[]>();
  return (start) => {
    if (known.has(start)) return known.get(start) as Fn[];
    const frames: Fn[] = [];
    for (let call = start; call >= 0 && functions[calls[call][1]].marks === undefined; call = calls[call][0]) {
      const [parent, fn] = calls[call];
      frames.unshift(fns[fn].name === NATIVE_CODE && parent >= 0 ? all.nativeIn(fns[calls[parent][1]]) : fns[fn]);
    }
    const first = frames.findIndex(({ origin }) => origin !== 'runtime');
    const shown = frames.length === 0 ? [NATIVE] : frames.slice(Math.max(0, first));
    known.set(start, shown);
    return shown;
  };
}

function stacksOf(recording: Recording, framesOf: (call: number) => Fn[], allocations: boolean): Stack[] {
  const { samples, calls, functions, routes } = recording;
  const is = (name: string, call: number): boolean =>
    call >= 0 && calls[call][0] < 0 && functions[calls[call][1]].name === name;
  const busy = samples.filter(([call]) => !is('(idle)', call));
  const attribution = new Attribution(recording, busy);
  const rowOf = (owner: number): string => routes[owner] ?? (owner === Owner.Outside ? OUTSIDE : UNKNOWN);
  if (allocations) {
    return recording.alive.map(([call, weight]) => ({
      row: rowOf(attribution.ofAllocation(call)),
      frames: framesOf(call),
      weight,
    }));
  }
  // Samples are counted and not timed: the gap before one may be a wait for a CPU.
  const unsampled = unsampledWork(recording, (call) => is('(idle)', call));
  const { ranMs, durationMs, idleMs, waitedMs } = recording;
  // The second is more if the thread was in calls that block.
  const weight = Math.max(ranMs, durationMs - idleMs - waitedMs) / (busy.length + sum([...unsampled.values()]));
  const stackOf = (owner: number, frames: Fn[], count: number): Stack => ({
    row: rowOf(owner),
    frames: owner >= 0 && frames[0] === NATIVE ? [UNNAMED] : frames,
    weight: count * weight,
  });
  const stacks = busy.map(([call, followed]) =>
    is(COLLECTOR.name, call)
      ? { row: GARBAGE, frames: [COLLECTOR], weight }
      : stackOf(attribution.ofSample(call, followed), framesOf(call), 1),
  );
  return stacks.concat(Array.from(unsampled, ([owner, count]) => stackOf(owner, [NATIVE], count)));
}

export async function profileOf(
  pid: number,
  { recordings, missing }: Collected,
  allocations: boolean,
): Promise<Profile> {
  const functions = new Functions();
  const stacks: Stack[][] = [];
  for (const each of recordings) stacks.push(stacksOf(each, await framesIn(each, functions), allocations));
  const durations = recordings.map(({ durationMs }) => durationMs);
  const pauseMs = Math.round(Math.max(...recordings.map((each) => each.pauseMs)));
  const pause = `V8 held a worker for ${pauseMs} ms in order to start.`;
  return {
    pid,
    unit: allocations ? 'bytes' : 'ms',
    stacks: stacks.flat(),
    threads: recordings.length,
    durationMs: Math.max(...durations),
    idle: Math.min(1, sum(recordings.map(({ idleMs }) => idleMs)) / sum(durations)),
    notes: [...missing, ...(pauseMs >= NOTED_PAUSE_MS ? [pause] : [])],
  };
}
