// Runs the benchmarks. Markdown goes to standard output, progress to standard error. See README.md.
import { readdirSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { installPeers } from './harness/install.mjs';
import { describeCase, describeMachine, describeTargets } from './harness/report.mjs';
import { runScenario } from './harness/scenario.mjs';

const available = readdirSync(new URL('scenarios', import.meta.url))
  .filter((file) => file.endsWith('.mjs'))
  .map((file) => file.slice(0, -'.mjs'.length))
  .sort();

const usage = `Usage: npm run bench -- [scenario[:case]...] [options]

  --duration-ms N   length of one measurement (default 1000)
  --repeats N       measurements per subject, of which the median is shown (default 3)
  --only A,B        only these subjects
  --together        load each case's subjects at once, for ratios of CPU time on a noisy machine
  --json FILE       also write every sample to a file

Scenarios: ${available.join(', ')}`;

/**
 * @param {string} problem
 * @returns {never}
 */
function refuse(problem) {
  console.error(`${problem}\n\n${usage}`);
  process.exit(2);
}

/** @returns {{ values: Record<string, string>, positionals: string[] }} */
function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        'duration-ms': { type: 'string', default: '1000' },
        repeats: { type: 'string', default: '3' },
        only: { type: 'string' },
        together: { type: 'boolean' },
        json: { type: 'string' },
        help: { type: 'boolean', short: 'h' },
      },
    });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
if (values.help) {
  console.log(usage);
  process.exit(0);
}
const settings = {
  durationMs: Number(values['duration-ms']),
  repeats: Number(values.repeats),
  together: values.together,
  only: values.only?.split(',').map((name) => name.trim()),
};
if (!Number.isInteger(settings.durationMs) || settings.durationMs < 200) refuse('--duration-ms must be 200 or more');
if (!Number.isInteger(settings.repeats) || settings.repeats < 1) refuse('--repeats must be 1 or more');

const picks = (positionals.length > 0 ? positionals : available).map((pick) => pick.split(':'));
for (const [name] of picks) if (!available.includes(name)) refuse(`There is no scenario "${name}"`);
installPeers();

/** @type {Map<string, import('./harness/types.mjs').Scenario>} */
const chosen = new Map();
for (const [name, caseName] of picks) {
  const { default: scenario } = await import(`./scenarios/${name}.mjs`);
  if (caseName && !scenario.cases[caseName]) {
    refuse(`${name} has no case "${caseName}", only ${Object.keys(scenario.cases).join(', ')}`);
  }
  const cases = caseName ? { ...chosen.get(name)?.cases, [caseName]: scenario.cases[caseName] } : scenario.cases;
  chosen.set(name, { ...scenario, cases });
}
const subjects = new Set([...chosen.values()].flatMap((scenario) => Object.keys(scenario.subjects)));
for (const name of settings.only ?? []) {
  if (!subjects.has(name)) refuse(`There is no subject "${name}", only ${[...subjects].join(', ')}`);
}

console.log(describeMachine(settings));
const results = [];
for (const [name, scenario] of chosen) {
  for await (const result of runScenario(name, scenario, settings)) {
    results.push(result);
    console.log(describeCase(result));
    if (values.json) writeFileSync(values.json, `${JSON.stringify({ settings, results }, null, 2)}\n`);
  }
}
if (results.length > 1) console.log(`## All targets\n\n${describeTargets(results)}`);
// A missed target is a result. A subject that could not be measured is a failure.
process.exitCode = results.some(({ rows }) => rows.some((row) => row.failed)) ? 1 : 0;
