// Runs one scenario. Subjects take turns within each repeat, so that drift in the machine hits them alike.
import { basename } from 'node:path';
import { isInstalled } from './install.mjs';
import { startSubject } from './server.mjs';
import { allowedCpus } from './usage.mjs';

/** @typedef {{ durationMs: number, repeats: number, only?: string[], together?: boolean }} Settings */

// On one slow core node:http needs some seconds of load to reach its rate. A new process gets two runs of this
// length, because the first connections that close undo some of what V8 has optimised.
const WARM_UP_MS = 2000;

/**
 * @param {import('./types.mjs').Subject} subject
 * @returns {string[]}
 */
const needsOf = (subject) => [...(subject.needs ?? []), ...Object.values(subject.beside ?? {}).flatMap(needsOf)];

/**
 * @param {string} scenarioName
 * @param {import('./types.mjs').Scenario} scenario
 * @param {Settings} settings
 * @returns {AsyncGenerator<import('./types.mjs').CaseResult>}
 */
export async function* runScenario(scenarioName, { subjects, cases, cores = 'split' }, settings) {
  const cpus = allowedCpus();
  const two = [...new Set([cpus[0], cpus.at(-1)])];
  const [serverCpus, clientCpus] = cores === 'shared' ? [two, two] : [[two[0]], [two.at(-1)]];
  const placement = { serverCpus, clientCpus };
  /** @type {Map<string, import('./types.mjs').Server>} */
  const servers = new Map();

  /** @type {(name: string) => Promise<void>} */
  const stop = async (name) => {
    await servers.get(name)?.stop();
    servers.delete(name);
  };

  /** @typedef {(row: import('./types.mjs').Row, spec: import('./types.mjs').Case) => Promise<void>} Step */

  /** @type {Step} */
  const prepare = async ({ subject: name, samples }, { measure, fresh, warmUp = true }) => {
    if (fresh) await stop(name);
    const cold = !servers.has(name);
    if (cold) servers.set(name, await startSubject(name, subjects[name], placement));
    const server = servers.get(name);
    const { compiled, server: listens = true } = subjects[name];
    if (warmUp && listens && (cold || samples.length === 0)) {
      if (cold && !compiled) await measure(server, { durationMs: WARM_UP_MS, ...placement });
      await measure(server, { durationMs: compiled ? WARM_UP_MS / 10 : WARM_UP_MS, ...placement });
    }
  };

  /** @type {Step} */
  const sample = async ({ subject: name, samples }, { measure, fresh }) => {
    samples.push(await measure(servers.get(name), { durationMs: settings.durationMs, ...placement }));
    if (fresh) await stop(name);
  };

  /** @type {(step: Step, ...args: Parameters<Step>) => Promise<void>} */
  const attempt = async (step, row, spec) => {
    if (row.skipped ?? row.failed) return;
    try {
      await step(row, spec);
    } catch (error) {
      console.error(`${row.subject} failed:`, error);
      Object.assign(row, { failed: error.message.split('\n')[0], samples: [] });
      await stop(row.subject);
    }
  };

  try {
    for (const [caseName, spec] of Object.entries(cases)) {
      const name = `${scenarioName}:${caseName}`;
      const rows = (spec.subjects ?? Object.keys(subjects))
        .filter((subject) => settings.only?.includes(subject) ?? true)
        .map((subject) => {
          const needs = [
            'taskset',
            ...(spec.needs ?? []),
            ...(spec.measure.needs ?? []),
            ...needsOf(subjects[subject]),
          ];
          const missing = needs.find((need) => !isInstalled(need));
          return { subject, samples: [], skipped: missing && `${basename(missing)} is not installed` };
        });
      if (rows.length === 0) continue;

      const { title, columns, targets, together = settings.together } = spec;
      const repeats = Math.min(settings.repeats, spec.repeats ?? Infinity);
      for (let repeat = 1; repeat <= repeats; repeat++) {
        console.error(`${name} ${repeat}/${repeats}`);
        for (const turn of together ? [rows] : rows.map((row) => [row])) {
          for (const row of turn) await attempt(prepare, row, spec);
          await Promise.all(turn.map((row) => attempt(sample, row, spec)));
        }
      }
      yield { name, title, cores, columns, targets, together, rows };
    }
  } finally {
    await Promise.all([...servers.keys()].map(stop));
  }
}
