// One measurement of one server.
import { spawn } from 'node:child_process';
import { createHistogram } from 'node:perf_hooks';
import { invalidOption } from '../../rules.js';
import type { Stats } from '../../types/server.js';
import { LOOPBACK, type Answers } from './answering.js';
import { describeOutcomes, describeUnserved, showList } from './format.js';
import { runLoad, type Counts, type Traffic } from './load.js';
import { ProcessGroup } from './process-group.js';
import type { Point } from './report.js';
import { ModelFailure, type ServerProcess, type Usage } from './server.js';
import type { Settings } from './settings.js';
import { httpTraffic, tcpTraffic } from './traffic.js';
import type { Workload } from './workload.js';

export interface Sample extends Counts {
  parts: Counts[];
  clientBusy: number | null;
  /** NaN if nothing was served. */
  cpuUs: number;
  memoryBytes: number;
  stalls: number | null;
}

export interface Target {
  server: ServerProcess;
  address: Answers['start'];
}

function trafficFor(workload: Exclude<Workload, { client: 'external' }>, { port, tcp }: Target['address']): Traffic {
  if (workload.client === 'http') {
    if (tcp) throw invalidOption('This app serves TCP. Say what to send with --message, or name a client with --run');
    return httpTraffic(`${LOOPBACK}:${port}`, workload);
  }
  if (!tcp) throw invalidOption('--message is for TCP apps, and this one serves HTTP. Use --body');
  return tcpTraffic(tcp, workload);
}

/** The likely mistake, when nothing was served. */
function hintFor(outcomes: Counts['outcomes'], { format }: Traffic): string {
  if (404 in outcomes) return '; name a path of the app with --path';
  if ('timeout' in outcomes && format.kind === 'read') return '; does --message lack its ending, such as \\r\\n?';
  return '';
}

/** Returns how long the command took, in milliseconds. */
async function runCommand(command: string, { port, url }: Target['address'], signal: AbortSignal): Promise<number> {
  const place: Record<string, string> = { HOST: LOOPBACK, PORT: String(port), URL: url };
  const filled = command.replace(/(?<!\$)\{(host|port|url)\}/g, (_, name: string) => place[name.toUpperCase()]);
  const start = performance.now();
  const env = { ...process.env, ...place };
  const group = new ProcessGroup(
    spawn(filled, { shell: true, detached: true, stdio: ['ignore', 'ignore', 'pipe'], env }),
  );
  signal.addEventListener('abort', group.kill);
  const status = await group.ended;
  signal.removeEventListener('abort', group.kill);
  signal.throwIfAborted();
  if (status !== 0) throw new ModelFailure(group.explain(`the --run command ended with ${status}`));
  return performance.now() - start;
}

/** An outside client's own figures cannot be read, so these come from the server's counters. */
function countsBetween(before: Stats, after: Stats, elapsedMs: number): Counts {
  const [clientErrors, serverErrors] = (['4xx', '5xx'] as const).map(
    (key) => after.statuses[key] - before.statuses[key],
  );
  const refusals = after.refusals - before.refusals;
  // Over HTTP a refusal is one of the 5xx as well. Over TCP there are no statuses.
  const errors = clientErrors + Math.max(0, serverErrors - refusals);
  const served = Math.max(0, after.requests - before.requests - errors - refusals);
  const rate = (served * 1000) / elapsedMs;
  return { rate, served, refusals, errors, resent: 0, outcomes: {}, latency: createHistogram() };
}

export async function measure(target: Target, point: Point, settings: Settings, signal: AbortSignal): Promise<Sample> {
  const { server, address } = target;
  const { workload, pipeline, durationMs, timeoutMs, clientThreads: threads } = settings;
  const before = await server.usage(signal);
  let after: Usage;
  let result: Counts & Pick<Sample, 'parts' | 'clientBusy'>;

  if (workload.client === 'external') {
    const elapsedMs = await runCommand(workload.command, address, signal);
    after = await server.usage(signal);
    result = { ...countsBetween(before.stats as Stats, after.stats as Stats, elapsedMs), parts: [], clientBusy: null };
    if (result.served === 0) throw server.failure('no request of the --run command succeeded; does it use {port}?');
  } else {
    const traffic = trafficFor(workload, address);
    if (traffic.format.kind === 'read' && pipeline > 1) {
      throw invalidOption("--pipeline needs to know where this app's replies end: give --reply-end or --reply-bytes");
    }
    const load = { connections: point.connections ?? 1, rate: point.offeredRate ?? 0, pipeline, threads };
    result = await runLoad({ host: LOOPBACK, port: address.port }, traffic, { ...load, durationMs, timeoutMs, signal });
    after = await server.usage(signal);
    if (result.served === 0 && point.loop === 'closed') {
      const hint = hintFor(result.outcomes, traffic);
      const { parts, outcomes } = result;
      const asked =
        workload.client === 'http' ? workload.paths.map(({ path }, index) => ({ path, ...parts[index] })) : [];
      const named = asked
        .filter((part) => part.errors + part.refusals > 0)
        .map((part) => describeUnserved(part.path, [part]));
      throw server.failure(`no request succeeded (${showList(named) || describeOutcomes(outcomes)})${hint}`);
    }
  }

  let cpuMs = 0;
  for (const [pid, ms] of after.cpuMs) cpuMs += ms - (before.cpuMs.get(pid) ?? 0);
  const cpuUs = result.served > 0 ? (cpuMs * 1000) / result.served : NaN;
  const stalls = after.stats && before.stats ? after.stats.stalls - before.stats.stalls : null;
  return { ...result, cpuUs, memoryBytes: after.memoryBytes, stalls };
}
