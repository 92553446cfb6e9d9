// The stalled thread's side of a report. The watcher has the inspector call this in the middle of the app's code.
import { routeRegistry } from '../bridge/route-registry.js';
import { callSites } from '../call-sites.js';
import { followUp } from '../runtime/running-request.js';
import { withoutCheckpoints } from './checkpoints.js';
import type { Route } from './culprit.js';
import type { Diagnosis } from './diagnosis.js';
import { type Finding, type Frame, isOfApp, mapIfLoaded, probeKey, type Sample, type Whereabouts } from './frames.js';
import { isInspecting } from './inspect.js';
import { partsOf } from './patterns.js';
import type { SamplingStep, StepResult } from './sampling/recording.js';
import type * as Sampler from './sampling/sampler.js';

const { nextTick } = process;

/** Enough to get from the depths of a library back to the app. */
const MAX_FRAMES = 64;
const MOST_FINDINGS = 16;

function frameOf(site: NodeJS.CallSite): Frame {
  const file = site.getFileName() ?? '';
  const name = site.getFunctionName() ?? '';
  const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
  return { name, file, line, column, mapped: false, awaits: site.isAsync() };
}

class Probe {
  /** By their beats, the last stalls whose routes show only afterwards. Null until then. */
  private readonly findings = new Map<number, Finding | null>();

  constructor(
    private readonly beats: Float64Array,
    readonly diagnosis: Diagnosis,
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    // What the diagnosis itself takes on a slow machine is no stall of the program's.
    if (isInspecting()) return void this.beats[0]++;
    const { diagnosis } = this;
    // The first two frames are of this file and the inspector's expression.
    const frames = withoutCheckpoints(callSites(MAX_FRAMES).slice(2).map(frameOf));
    const called = diagnosis.requests.called(frames);
    const inCallback = !called && frames.some(isOfApp);
    const stopwatch = called || inCallback ? diagnosis.requests.stopwatch() : undefined;
    const charge = stopwatch?.setAside();
    const culprit = inCallback ? diagnosis.culprit(frames) : called;
    const settle = (route: Route | undefined): void => {
      if (route) charge?.(this.numberOf(route));
      if (inCallback) followUp.onHeld(route !== undefined);
    };
    const isLate = typeof culprit === 'function';
    // This may have interrupted anything, so what can wait does so until the stalled callback has returned.
    if (isLate) {
      this.findings.set(beat, null);
      if (this.findings.size > MOST_FINDINGS) this.findings.delete([...this.findings.keys()][0]);
      culprit((route) =>
        nextTick(() => {
          settle(route);
          this.findings.set(beat, diagnosis.finding(route?.name, frames));
        }),
      );
    } else if (called || inCallback) {
      // Otherwise Node may have just found its queue of ticks empty. After a tick added there, it runs none ever again.
      nextTick(settle, culprit);
    }
    const finding = diagnosis.finding(isLate ? undefined : culprit?.name, frames);
    return { ...finding, isLate, frames: frames.map(mapIfLoaded) };
  }

  /** Unlike a sample, this charges nobody and follows nothing up, so it may be asked again and again. */
  where(): Whereabouts {
    const frames = withoutCheckpoints(callSites(MAX_FRAMES).slice(2).map(frameOf));
    const { diagnosis } = this;
    const mayAsk = frames.some(isOfApp) && !isInspecting();
    const culprit = diagnosis.requests.called(frames) ?? (mayAsk ? diagnosis.culprit(frames) : undefined);
    return { route: typeof culprit === 'function' ? undefined : culprit?.name, frames: frames.map(mapIfLoaded) };
  }

  late(beat: number): Finding | null | undefined {
    return this.findings.get(beat);
  }

  /** For `pentaloop profile`, on a thread that is too stuck to run a task. */
  sampling(step: SamplingStep): StepResult | undefined {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only once a command asks for it
    return (require('./sampling/sampler.js') as typeof Sampler).takeStep(step, this.diagnosis);
  }

  /** A shape has no number before its first reply. */
  private numberOf({ name, number }: Route): number {
    return number || routeRegistry.enter(this.diagnosis.memory, ...partsOf(name));
  }
}

export function installProbe(counters: number, beats: Float64Array, diagnosis: Diagnosis): void {
  const value = new Probe(beats, diagnosis);
  Object.defineProperty(globalThis, Symbol.for(probeKey(counters)), { value, configurable: true });
}

export const diagnosisOf = (counters: number): Diagnosis | undefined =>
  (Reflect.get(globalThis, Symbol.for(probeKey(counters))) as Probe | undefined)?.diagnosis;

export function removeProbe(counters: number): void {
  Reflect.deleteProperty(globalThis, Symbol.for(probeKey(counters)));
}
