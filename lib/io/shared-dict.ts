import { types } from 'node:util';
import { type DictValue, io, type NativeDict, Stored } from '../bridge/io.js';
import { codedError } from '../errors.js';
import type { DictOptions, ExpiryOptions, SharedDict } from '../types/io.js';
import { checkInteger, checkKeys, checkMs, checkName, invalid } from './checks.js';

const DEFAULT_BYTES = 16 * 1024 * 1024;
/** A century, which microseconds hold with room to spare. */
const MAX_TTL_MS = 100 * 365 * 24 * 3600 * 1000;
const EXPIRY_KEYS = ['ttlMs'];

function checkKey(key: unknown): string {
  if (typeof key === 'string') return key;
  throw invalid('a key', 'a string', key);
}

function ttlOf(options: ExpiryOptions | undefined): number {
  if (options === undefined) return 0;
  checkKeys('a dictionary entry', options, EXPIRY_KEYS);
  return checkMs('ttlMs', options.ttlMs ?? 0, MAX_TTL_MS);
}

function fullError(name: string): Error {
  const cure = 'delete some, raise its sizeBytes, or give it cache: true if any entry may be lost';
  return codedError('ERR_DICT_FULL', `"${name}" is full of entries that may not be evicted: ${cure}`);
}

class Dict implements SharedDict {
  constructor(
    private readonly name: string,
    public native: NativeDict,
    /** Whether it is a server's. */
    public served: boolean,
  ) {}

  get(key: string): DictValue | undefined {
    return this.native.get(checkKey(key));
  }

  set(key: string, value: DictValue | Uint8Array, options?: ExpiryOptions): void {
    this.store(key, value, options, true);
  }

  add(key: string, value: DictValue | Uint8Array, options?: ExpiryOptions): boolean {
    return this.store(key, value, options, false);
  }

  delete(key: string): boolean {
    return this.native.remove(checkKey(key));
  }

  incr(key: string, by = 1, options?: ExpiryOptions): number {
    if (!Number.isFinite(by)) throw invalid('the step of incr', 'a finite number', by);
    const sum = this.native.increment(checkKey(key), by, ttlOf(options));
    if (typeof sum === 'number') return sum;
    if (sum === 'tooLarge') throw this.tooLarge();
    if (sum === 'full') throw fullError(this.name);
    throw codedError('ERR_NOT_A_NUMBER', `incr needs a number, and that key of "${this.name}" holds something else`);
  }

  private store(
    key: string,
    value: DictValue | Uint8Array,
    options: ExpiryOptions | undefined,
    replace: boolean,
  ): boolean {
    if (
      typeof value !== 'string' &&
      typeof value !== 'number' &&
      typeof value !== 'boolean' &&
      !types.isUint8Array(value)
    ) {
      throw invalid('a value', 'a string, a number, a boolean or a Uint8Array (JSON.stringify an object)', value);
    }
    const outcome = this.native.store(checkKey(key), value, ttlOf(options), replace);
    if (outcome === Stored.TooLarge) throw this.tooLarge();
    if (outcome === Stored.Full) throw fullError(this.name);
    return outcome === Stored.Done;
  }

  private tooLarge(): Error {
    return codedError('ERR_ENTRY_TOO_LARGE', `the entry cannot fit in "${this.name}", or its key is over 65,535 bytes`);
  }
}

const dicts = new Map<string, Dict>();
/** In a worker, a dictionary made on first use would not be shared with other processes, so none is. */
let inWorker = false;

/** The bounds are those of native/memory/shared_dict.h. */
export function checkDictOptions(owner: string, options: Partial<DictOptions>, defaultBytes?: number): DictOptions {
  checkKeys(owner, options, ['sizeBytes', 'cache']);
  const { sizeBytes = defaultBytes, cache } = options;
  if (cache !== undefined && typeof cache !== 'boolean') throw invalid(`${owner}.cache`, 'true or false', cache);
  return { sizeBytes: checkInteger(`${owner}.sizeBytes`, sizeBytes, 4 * 1024, 64 * 2 ** 30), cache };
}

/**
 * The dictionary that the server's `shared` option names. Outside a server it is made on first use, with
 * these options (`sizeBytes` defaults to 16 MiB), and the threads of the process share it.
 */
export function sharedDict(name: string, options: Partial<DictOptions> = {}): SharedDict {
  const { sizeBytes, cache } = checkDictOptions('sharedDict', options, DEFAULT_BYTES);
  let dict = dicts.get(name);
  if (dict) return dict;
  checkName("a dictionary's name", name);
  if (inWorker) {
    const example = JSON.stringify({ shared: { [name]: { sizeBytes, cache } } });
    throw codedError('ERR_UNKNOWN_DICT', `no dictionary "${name}": add ${example} to the server's options`);
  }
  dict = new Dict(name, io.findDict(name, sizeBytes, cache ?? false), false);
  dicts.set(name, dict);
  return dict;
}

/** A server's dictionary takes over what a script has stored under its name, and must not lose any of it. */
export function checkEarlyEntries(name: string, { sizeBytes, cache }: DictOptions): void {
  const early = dicts.get(name);
  if (early && !early.served && !cache && !early.native.fitsIn(sizeBytes)) throw fullError(name);
}

/** Marks dictionaries among the shared memory that a worker is given. */
export const DICT_PREFIX = 'dict:';

export function dictsAmong(named: Record<string, number>): Record<string, number> {
  const entries = Object.entries(named).filter(([key]) => key.startsWith(DICT_PREFIX));
  return Object.fromEntries(entries.map(([key, fd]) => [key.slice(DICT_PREFIX.length), fd]));
}

export interface AttachedDicts {
  /** Frees the locks of processes that have ended, before their ids can go to others. */
  recover(): void;
  /** Gives up the names. Whoever holds a dictionary can still use it. */
  detach(): void;
}

/**
 * Makes a server's dictionaries, given by descriptor, those that `sharedDict` returns on this thread. The supervisor,
 * which has made them, gives their options as `shared`.
 */
export function attachDicts(
  fds: Record<string, number>,
  role: 'supervisor' | 'thread' | 'process',
  shared?: Record<string, DictOptions>,
): AttachedDicts {
  inWorker ||= role !== 'supervisor';
  const attached = Object.entries(fds).map(([name, fd]) => {
    const native = io.mapDict(fd);
    if (shared?.[name].cache) native.declareCache();
    if (role !== 'thread') native.list(name);
    // An app that is served on the calling thread has often asked for its dictionary already.
    const early = dicts.get(name);
    const dict = early && !early.served ? Object.assign(early, { native, served: true }) : new Dict(name, native, true);
    dicts.set(name, dict);
    return { name, dict };
  });
  return {
    recover: () => attached.forEach(({ dict }) => dict.native.recover()),
    detach() {
      for (const { name, dict } of attached) {
        dict.native.unlist(name);
        if (dicts.get(name) === dict) dicts.delete(name);
      }
    },
  };
}
