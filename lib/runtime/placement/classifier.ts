// Decides where each route runs. Every worker has a judge, and they share their evidence. Two that write at once can
// lose a piece of it, which only delays a verdict. A move is one compare-and-swap, so it is reported once.
import { OTHER_ROUTE, Place, VERDICT_WORDS } from '../../bridge/route-registry.js';

/** The quick requests in a row that take a new route to the loops. */
const FIRST_PROOF = 32;
const LONGEST_PROOF = 16_384;
/** How much more is asked after a move to the pool, and of a route that is seen to be heavy now and then. */
const DISTRUST = 4;
/** After this long on the loops, a route's past is forgotten. */
const FORGIVEN_S = 600;

/** How many requests of a suspect are traced: more each time, so that one heavy request in hundreds is found. */
const FIRST_WATCH = 16;
const LONGEST_WATCH = 1024;
/** For a further suspicion in the same second. That bounds the cost on a machine that pauses all the time. */
const SHORT_WATCH = 4;
const CLEARED_S = 60;
/** One long stretch could be the hypervisor's doing. */
const SLOW_SAMPLES = 2;

const [PLACE, PINNED, WATCH, LAST_WATCH, SUSPECTED_AT, STRUCK, QUICK, PROOF, MOVED_AT, DIVERTED] =
  Array(VERDICT_WORDS).keys();

export class Classifier {
  constructor(
    private readonly verdicts: Int32Array,
    private readonly onMove: (route: number, place: 'loop' | 'pool') => void,
    /** Whole seconds, the same for all judges. */
    private readonly seconds: () => number,
  ) {}

  /** Whether a request that begins now is to be traced. If so, `onQuick` or `onHeavy` should follow. */
  wants(route: number): boolean {
    const { verdicts } = this;
    const at = route * VERDICT_WORDS;
    if (route === OTHER_ROUTE || verdicts[at + PINNED] !== 0) return false;
    if (verdicts[at + PLACE] !== Place.Loop) return true;
    if (verdicts[at + WATCH] <= 0) return false;
    verdicts[at + WATCH]--;
    return true;
  }

  /** It may have held a loop, though that is not known. */
  suspect(route: number): void {
    const record = this.recordOf(route);
    if (record[PLACE] !== Place.Loop) return;
    const quietS = this.seconds() - record[SUSPECTED_AT];
    record[SUSPECTED_AT] += quietS;
    if (quietS > CLEARED_S && record[WATCH] <= 0) record[STRUCK] = record[LAST_WATCH] = 0;
    const longer = Math.min(LONGEST_WATCH, Math.max(FIRST_WATCH, record[LAST_WATCH] * DISTRUST));
    if (quietS > 0) record[LAST_WATCH] = longer;
    record[WATCH] = Math.max(record[WATCH], quietS > 0 ? longer : SHORT_WATCH);
  }

  /** A traced request has ended, and never held its thread for long. */
  onQuick(route: number): void {
    const record = this.recordOf(route);
    const place = record[PLACE];
    if (place === Place.Loop || ++record[QUICK] < Math.max(FIRST_PROOF, record[PROOF])) return;
    record[STRUCK] = record[WATCH] = record[LAST_WATCH] = record[DIVERTED] = 0;
    record[MOVED_AT] = this.seconds();
    if (Atomics.compareExchange(record, PLACE, place, Place.Loop) === place) this.onMove(route, 'loop');
  }

  /**
   * So many traced requests seem to have held their thread, and the collector has yet to be heard. If they would move
   * the route, it goes to the pool meanwhile, because its client's next request can come before the verdict. Returns
   * whether `endDiversion` has to follow the verdicts.
   */
  divert(route: number, slowSamples: number): boolean {
    const record = this.recordOf(route);
    if (record[STRUCK] + slowSamples < SLOW_SAMPLES || record[PLACE] !== Place.Loop) return false;
    record[QUICK] = 0;
    if (Atomics.compareExchange(record, PLACE, Place.Loop, Place.Pool) !== Place.Loop) return false;
    Atomics.store(record, DIVERTED, 1);
    return true;
  }

  /** A route that the verdicts have not moved comes back, without a word. */
  endDiversion(route: number): void {
    const record = this.recordOf(route);
    if (Atomics.exchange(record, DIVERTED, 0) !== 0) Atomics.store(record, PLACE, Place.Loop);
  }

  /** A traced request has held its thread for long. */
  onHeavy(route: number): void {
    const record = this.recordOf(route);
    if (record[PLACE] !== Place.Loop && record[DIVERTED] === 0) {
      record[PROOF] = Math.min(LONGEST_PROOF, Math.max(record[PROOF], record[QUICK] * DISTRUST));
      record[QUICK] = 0;
      return void Atomics.compareExchange(record, PLACE, Place.OnTrial, Place.Pool);
    }
    record[WATCH] = LONGEST_WATCH;
    if (Atomics.add(record, STRUCK, 1) + 1 < SLOW_SAMPLES) return;
    record[QUICK] = 0;
    const diverted = Atomics.exchange(record, DIVERTED, 0) !== 0;
    if (!diverted && Atomics.compareExchange(record, PLACE, Place.Loop, Place.Pool) !== Place.Loop) return;
    const proof = this.seconds() - record[MOVED_AT] > FORGIVEN_S ? 0 : record[PROOF];
    record[PROOF] = Math.min(LONGEST_PROOF, Math.max(FIRST_PROOF, proof) * DISTRUST);
    this.onMove(route, 'pool');
  }

  private recordOf(route: number): Int32Array {
    return this.verdicts.subarray(route * VERDICT_WORDS, (route + 1) * VERDICT_WORDS);
  }
}
