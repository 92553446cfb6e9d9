// Checks the command line of `pentaloop compare`, and fills in the defaults.
import { host } from '../../bridge/host.js';
import { MODELS } from '../../supervisor/models/index.js';
import { invalidOption } from '../../rules.js';
import { checkWritable, toInteger } from '../parse-flags.js';
import { itemsOf, refuseFlags, type Flags } from './flags.js';
import type { Entry, ReportedOptions, Subject } from './report.js';
import { workloadOf, type Workload } from './workload.js';

type Described = 'client' | 'method' | 'paths' | 'headerNames' | 'payloadBytes';

export interface Settings extends Omit<ReportedOptions, Described> {
  workload: Workload;
}

const ENTRIES: Entry[] = ['node', ...MODELS];
const DEFAULT_ENTRIES: Record<Subject, Entry[]> = {
  app: ['mp', 'sped', 'symped', 'amped', 'seda', 'auto'],
  program: ['node', 'sped', 'symped', 'amped', 'auto'],
};
const MAX_SWEEP = 8;
const MAX_MS = 3_600_000;
/** The generator keeps a copy of every request in flight. */
const MAX_IN_FLIGHT_BYTES = 2 ** 30;

function toList(flag: string, values: string[] | undefined, max: number): number[] {
  const items = itemsOf(values);
  if (items.length > MAX_SWEEP) throw invalidOption(`--${flag} takes at most ${MAX_SWEEP} values`);
  // "1,000" would otherwise be a sweep from 1 to 0, and "1,050" one from 1 to 50.
  if (items.some((item) => /^0\d/.test(item)))
    throw invalidOption(`--${flag}: commas part the values, so write 1000, not 1,000`);
  return items.map((item) => toInteger(flag, item, 1, max)).sort((a, b) => a - b);
}

function toEntries(name: string): Entry[] {
  const named = ENTRIES.filter((known) => [known, 'all'].includes(name.toLowerCase()));
  if (named.length === 0) throw invalidOption(`--models: "${name}" is none of ${ENTRIES.join(', ')}, all`);
  return named;
}

function entriesOf(flags: Flags, subject: Subject): Entry[] {
  const entries = flags.models ? [...new Set(itemsOf(flags.models).flatMap(toEntries))] : DEFAULT_ENTRIES[subject];
  if (entries.every((entry) => entry === 'node')) throw invalidOption('--models: name a model to set against node');
  if (entries.includes('node')) refuseFlags(flags, ['run'], 'cannot measure node, which does not count its requests');
  return entries;
}

function payloadBytesOf(workload: Workload): number {
  if (workload.client === 'external') return 0;
  return (workload.client === 'tcp' ? workload.message : workload.body)?.length ?? 0;
}

export function settingsOf(flags: Flags): Settings {
  checkWritable('json', flags.json);
  checkWritable('html', flags.html);
  const subject: Subject = flags.program ? 'program' : 'app';
  if (flags.program) refuseFlags(flags, ['run', 'message', 'demo'], 'cannot be used with --program');
  const workload = workloadOf(flags);
  const durationMs = toInteger('duration-ms', flags['duration-ms'] ?? '1500', 50, MAX_MS);
  const threads = flags['client-threads'] ?? String(Math.min(256, Math.ceil(host.usableCpuCount() / 4)));
  const settings = {
    workload,
    subject,
    models: entriesOf(flags, subject),
    workers: toList('workers', flags.workers, 1024),
    connections: workload.client === 'external' ? [] : toList('connections', flags.connections ?? ['64'], 50_000),
    rates: toList('rate', flags.rate, 10_000_000),
    pipeline: toInteger('pipeline', flags.pipeline ?? '1', 1, 1024),
    durationMs,
    warmUpMs: toInteger('warm-up-ms', flags['warm-up-ms'] ?? String(durationMs), 0, MAX_MS),
    repeats: toInteger('repeats', flags.repeats ?? '3', 1, 100),
    timeoutMs: toInteger('timeout-ms', flags['timeout-ms'] ?? '10000', 10, MAX_MS),
    clientThreads: toInteger('client-threads', threads, 1, 256),
  };
  if (
    Math.max(0, ...settings.connections) * settings.pipeline * (payloadBytesOf(workload) + 100) >
    MAX_IN_FLIGHT_BYTES
  ) {
    throw invalidOption('--connections times --pipeline requests of that size would take over 1 GiB');
  }
  return settings;
}

export function reportedOptions({ workload, ...settings }: Settings): ReportedOptions {
  const { method = '', paths = [], headers = [] } = workload.client === 'http' ? workload : {};
  const headerNames = headers.map(([name]) => name);
  return { client: workload.client, ...settings, method, paths, headerNames, payloadBytes: payloadBytesOf(workload) };
}
