// Runs the tap tests in the files and folders given, or all of them.
// Node's runner starts them: tap's own loads module hooks into each, which adds half again to their CPU time.
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { filesUnder } from './files.mjs';
import { root, run } from './run.mjs';

const given = process.argv.length > 2 ? process.argv.slice(2) : [join(root, 'test')];
const files = given.flatMap((path) => (statSync(path).isDirectory() ? filesUnder(path, /\.test\.mjs$/) : path));
if (files.length === 0) throw new Error(`No tests in ${given.join(', ')}`);
const reporters = [process.env.REPORTER ?? 'dot', import.meta.resolve('./skips-reporter.mjs')];
const reporting = reporters.flatMap((name) => [`--test-reporter=${name}`, '--test-reporter-destination=stdout']);
// Tests spend much of their time waiting.
const concurrency = Math.min(2 * availableParallelism(), 12);
// No test needs the machine's own authorities, and reading them triples the time that Node takes to start.
delete process.env.NODE_EXTRA_CA_CERTS;
run('node', ['--test', `--test-concurrency=${concurrency}`, ...reporting, ...files], { TAP_TIMEOUT: '600' });
