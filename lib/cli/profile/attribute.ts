// Whose each sample of a thread is. A mark on its stack says so for a handler's call, and the thread's timeline for
// later work. The rest is judged by the samples of the same code that are known.
import { Owner, type Recording, type SampledFunction } from '../../monitoring/sampling/recording.js';

/** Code that has a smaller share than this of the samples may well have no known one, by chance alone. */
const RARE = 0.01;
/** Memory is not split as time is, so it goes to a route only if that has this much of the known samples. */
const CLEAR = 0.9;
/** Multiples of it spread evenly, however many are taken. */
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** A way through the functions of the program and its libraries. Node's own differ between V8's two profilers. */
interface Path {
  parent: Path | undefined;
  next: Map<number, Path>;
  fn: SampledFunction | undefined;
  /** The owners of the known samples here and below, and the number of the others. */
  known: number[];
  unknown: number;
  picks: number;
}

interface Clues {
  path: Path;
  mark?: number;
  /** That of the outermost handler. */
  handler?: number;
  /** The route that alone can call the outermost of the program's functions. */
  reach?: number;
  inProgram: boolean;
}

const newPath = (parent?: Path, fn?: SampledFunction): Path => ({
  parent,
  fn,
  next: new Map(),
  known: [],
  unknown: 0,
  picks: 0,
});

function* upFrom(start: Path): Generator<Path> {
  for (let path = start; path.parent; path = path.parent) yield path;
}

export class Attribution {
  private readonly clues: Clues[] = [];
  private readonly root: Clues = { path: newPath(), inProgram: false };
  private readonly rare: number;

  /** `samples` are those in which the thread ran code. */
  constructor({ calls, functions }: Recording, samples: Recording['samples']) {
    for (const [parent, fn] of calls) this.clues.push(this.extend(this.at(parent), fn, functions[fn]));
    for (const [call, followed] of samples) {
      const owner = this.known(this.at(call), followed);
      for (const path of upFrom(this.at(call).path)) {
        if (owner === Owner.Unknown) path.unknown++;
        else path.known.push(owner);
      }
    }
    this.rare = RARE * samples.length;
  }

  ofSample(call: number, followed: number): number {
    const clues = this.at(call);
    const owner = this.known(clues, followed);
    if (owner !== Owner.Unknown) return owner;
    const path = this.nearestKnown(clues);
    if (path) return path.known[Math.floor(((++path.picks * GOLDEN) % 1) * path.known.length)];
    return clues.reach ?? (clues.path.parent ? Owner.Unknown : Owner.Outside);
  }

  /** V8 does not say when it was made. */
  ofAllocation(call: number): number {
    const clues = this.at(call);
    const owner = this.known(clues, Owner.Unknown);
    if (owner !== Owner.Unknown) return owner;
    const paths = [...upFrom(clues.path)];
    const known = paths.find(({ fn }) => !clues.inProgram || fn?.origin === 'program')?.known ?? [];
    const median = known.toSorted((a, b) => a - b).at(known.length / 2);
    if (median === undefined) return clues.reach ?? (clues.path.parent ? Owner.Unknown : Owner.Outside);
    return known.filter((each) => each === median).length >= CLEAR * known.length ? median : Owner.Unknown;
  }

  private at(call: number): Clues {
    return call < 0 ? this.root : this.clues[call];
  }

  private extend(above: Clues, number: number, fn: SampledFunction): Clues {
    // What a handler's call does says nothing of who else runs the same code.
    if (fn.marks !== undefined) return { ...this.root, mark: fn.marks };
    if (fn.origin === 'runtime' || above.mark !== undefined) return above;
    const path = above.path.next.get(number) ?? newPath(above.path, fn);
    above.path.next.set(number, path);
    return {
      path,
      handler: above.handler ?? fn.handles,
      reach: above.inProgram ? above.reach : fn.serves,
      inProgram: above.inProgram || fn.origin === 'program',
    };
  }

  /** A queue of callbacks runs one request's work in the context of another, and a timer may call a handler too. */
  private known({ mark, handler }: Clues, followed: number): number {
    return mark ?? (followed === Owner.Outside ? followed : (handler ?? followed));
  }

  /** It does not pass code that has run much, and never while known: that may be a rare route's, or a job's. */
  private nearestKnown({ path: start, reach }: Clues): Path | undefined {
    for (const path of upFrom(start)) {
      if (path.known.length > 0) return path;
      if (path.unknown > this.rare || (reach !== undefined && path.fn?.serves === reach)) break;
    }
    return undefined;
  }
}
