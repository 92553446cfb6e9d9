// The stalled thread's side of a report. The watcher has the inspector call this in the middle of the app's code.
import { routeRegistry } from '../bridge/route-registry.js';
import { callSites } from '../call-sites.js';
import { followUp, runningRequest } from '../runtime/running-request.js';
import { isTypeScript } from '../values.js';
import { withoutCheckpoints } from './checkpoints.js';
import type { Route } from './culprit.js';
import type { Diagnosis } from './diagnosis.js';
import {
  type Frame,
  isOfApp,
  type LateFinding,
  mapIfLoaded,
  probeKey,
  type Sample,
  type Whereabouts,
} from './frames.js';
import { isInspecting } from './inspect.js';
import { partsOf } from './patterns.js';
import { withRegExps } from './regexps.js';
import type { SamplingStep, StepResult } from './sampling/recording.js';
import type * as Sampler from './sampling/sampler.js';

const { nextTick } = process;

/** Enough to get from the depths of a library back to the app. */
const MAX_FRAMES = 64;
const MOST_FINDINGS = 16;

/** A stall that has had only wary samples. A full one in the app's code settles it too. */
interface PutOff {
  beat: number;
  frames: Frame[];
  isSettled: boolean;
}

function frameOf(site: NodeJS.CallSite): Frame {
  const file = site.getFileName() ?? '';
  const name = site.getFunctionName() ?? '';
  const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
  return { name, file, line, column, mapped: false, awaits: site.isAsync() };
}

/** The first frames are of this function, of the probe's method and of the inspector's expression. */
const programFrames = (): Frame[] => withoutCheckpoints(callSites(MAX_FRAMES).slice(3).map(frameOf));

/** Looking for a source map runs regular expressions, and a line of compiled TypeScript would mislead. */
function unmapped(frame: Frame): Frame {
  return isTypeScript(frame.file) ? { ...frame, line: 0, mapped: true } : frame;
}

class Probe {
  /** By their beats, the last stalls whose routes show only afterwards. Null until then. */
  private readonly findings = new Map<number, LateFinding | null>();
  private putOff: PutOff | undefined;

  constructor(
    private readonly beats: Float64Array,
    readonly diagnosis: Diagnosis,
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    // What the diagnosis itself takes on a slow machine is no stall of the program's.
    if (isInspecting()) return void this.beats[0]++;
    const frames = programFrames();
    return withRegExps(
      () => this.examine(beat, frames),
      () => this.sampleWarily(beat, frames),
    );
  }

  /** Unlike a sample, this charges nobody and follows nothing up, so it may be asked again and again. */
  where(): Whereabouts {
    const frames = programFrames();
    const { diagnosis } = this;
    const find = (): Whereabouts => {
      diagnosis.requests.readSource?.();
      const mayAsk = frames.some(isOfApp) && !isInspecting();
      const culprit = diagnosis.requests.called(frames) ?? (mayAsk ? diagnosis.culprit(frames) : undefined);
      return { route: typeof culprit === 'function' ? undefined : culprit?.name, frames: frames.map(mapIfLoaded) };
    };
    return withRegExps(find, () => ({ route: diagnosis.requests.called(frames)?.name, frames: frames.map(unmapped) }));
  }

  late(beat: number): LateFinding | null | undefined {
    return this.findings.get(beat);
  }

  /** For `pentaloop profile`, on a thread that is too stuck to run a task. Undefined if it has to be asked again. */
  sampling(step: SamplingStep): StepResult | undefined {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only once a command asks for it
    const sampler = (): typeof Sampler => require('./sampling/sampler.js') as typeof Sampler;
    return withRegExps(
      () => sampler().takeStep(step, this.diagnosis),
      () => undefined,
    );
  }

  /** Runs no regular expression, and leaves all that needs one until the stalled callback has returned. */
  private sampleWarily(beat: number, frames: Frame[]): Sample {
    const called = this.diagnosis.requests.called(frames);
    const isInApp = frames.some(isOfApp);
    // Otherwise no tick may be added: see examine().
    const isLate = called !== undefined || isInApp;
    const isPutOff = this.putOff?.beat === beat && !this.putOff.isSettled;
    if (isLate && !isPutOff) this.finishLater((this.putOff = { beat, frames, isSettled: false }), called);
    else if (isInApp && this.putOff) this.putOff.frames = frames;
    return {
      route: called?.name,
      variables: [],
      shared: false,
      isLate,
      isPartial: !called,
      frames: frames.map(unmapped),
    };
  }

  private finishLater(putOff: PutOff, called: Route | undefined): void {
    const { diagnosis } = this;
    const { requests } = diagnosis;
    const settle = this.setAside(called);
    const followed = runningRequest();
    this.expectFinding(putOff.beat);
    nextTick(() => {
      const { beat, frames, isSettled } = putOff;
      if (isSettled) return;
      putOff.isSettled = true;
      requests.readSource?.();
      const route = called?.request
        ? requests.routeOf(called.request)
        : (called ?? diagnosis.ownerOf(frames, followed));
      settle(route);
      this.findings.set(beat, { ...diagnosis.finding(route?.name, frames), frames: frames.map(mapIfLoaded) });
    });
  }

  /** Returns what gives the stall's time to its route, once that is known. */
  private setAside(called: Route | undefined): (route: Route | undefined) => void {
    const charge = this.diagnosis.requests.stopwatch()?.setAside();
    return (route) => {
      if (route) charge?.(this.numberOf(route));
      if (!called) followUp.onHeld(route !== undefined);
    };
  }

  private expectFinding(beat: number): void {
    this.findings.set(beat, null);
    if (this.findings.size > MOST_FINDINGS) this.findings.delete([...this.findings.keys()][0]);
  }

  private examine(beat: number, frames: Frame[]): Sample {
    const { diagnosis } = this;
    diagnosis.requests.readSource?.();
    const called = diagnosis.requests.called(frames);
    const inCallback = !called && frames.some(isOfApp);
    const settle = called || inCallback ? this.setAside(called) : undefined;
    const culprit = inCallback ? diagnosis.culprit(frames) : called;
    const isLate = typeof culprit === 'function';
    // This may have interrupted anything, so what can wait does so until the stalled callback has returned.
    if (isLate) {
      this.expectFinding(beat);
      culprit((route) =>
        nextTick(() => {
          settle?.(route);
          this.findings.set(beat, diagnosis.finding(route?.name, frames));
        }),
      );
    } else if (settle) {
      // Otherwise Node may have just found its queue of ticks empty. After a tick added there, it runs none ever again.
      nextTick(settle, culprit);
    }
    if (this.putOff?.beat === beat && frames.some(isOfApp)) this.putOff.isSettled = true;
    const finding = diagnosis.finding(isLate ? undefined : culprit?.name, frames);
    return { ...finding, isLate, frames: frames.map(mapIfLoaded) };
  }

  /** A shape has no number before its first reply. */
  private numberOf({ name, number }: Route): number {
    return number || routeRegistry.enter(this.diagnosis.memory, ...partsOf(name));
  }
}

/** Not on `globalThis`, where a test runner would take it for a leak. */
export function installProbe(counters: number, beats: Float64Array, diagnosis: Diagnosis): void {
  const value = new Probe(beats, diagnosis);
  Object.defineProperty(process, Symbol.for(probeKey(counters)), { value, configurable: true });
}

export const diagnosisOf = (counters: number): Diagnosis | undefined =>
  (Reflect.get(process, Symbol.for(probeKey(counters))) as Probe | undefined)?.diagnosis;

export function removeProbe(counters: number): void {
  Reflect.deleteProperty(process, Symbol.for(probeKey(counters)));
}
