// Builds test/fuzz with clang and runs the targets side by side, for ten minutes each.
//   fuzz.mjs [--seconds N | --smoke] [target ...]
// What they find is kept in build-fuzz/corpus for the next run. --smoke starts afresh, and is the same every time.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { seeds } from '../test/fuzz/seeds.mjs';
import { root } from './run.mjs';
import { buildVariant } from './variants.mjs';

const { values, positionals } = parseArgs({
  options: { seconds: { type: 'string', default: '600' }, smoke: { type: 'boolean' } },
  allowPositionals: true,
});
const sources = readdirSync(join(root, 'test/fuzz')).filter((name) => name.endsWith('.cc'));
const targets = positionals.length > 0 ? positionals : sources.map((name) => basename(name, '.cc'));
const out = buildVariant('fuzz', 'fuzzers');

for (const target of targets) {
  const corpus = join(out, values.smoke ? 'smoke' : 'corpus', target);
  if (values.smoke) rmSync(corpus, { recursive: true, force: true });
  mkdirSync(corpus, { recursive: true });
  seeds[target]?.forEach((seed, index) => writeFileSync(join(corpus, `seed-${index}`), seed, 'latin1'));
  const smokeRuns = target.startsWith('loop') ? 1500 : 10_000;
  const args = [
    ...(values.smoke
      ? ['-seed=1', `-runs=${smokeRuns}`]
      : [`-max_total_time=${values.seconds}`, '-entropic_scale_per_exec_time=1']),
    ...[
      '-max_len=600',
      '-len_control=0',
      '-timeout=120',
      '-print_funcs=0',
      `-artifact_prefix=${join(out, target)}-`,
      corpus,
    ],
  ];
  execFile(join(out, `fuzz-${target}`), args, { maxBuffer: Infinity }, (error, _, log) => {
    if (!error) return console.log(`${target}: ${/^#\d+\s+DONE.*/m.exec(log)?.[0]}`);
    console.error(`${target} FAILED\n${log.replace(/^#\d+\t.*\n/gm, '') || error.message}`);
    process.exitCode = 1;
  });
}
