// Static files beside nginx, and what sendfile saves over writing the same bytes from memory.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wrk } from '../harness/measures.mjs';
import { nginx, pentaloop } from '../harness/subjects.mjs';

const files = { '4k': '4 KiB', '64k': '64 KiB', '1m': '1 MiB' };
const contents = { '4k': 'a'.repeat(4 << 10), '64k': 'b'.repeat(64 << 10), '1m': 'c'.repeat(1 << 20) };

/**
 * @param {import('../harness/types.mjs').Place} place
 * @returns {string} a folder with the files
 */
function fill({ dir }) {
  const folder = join(dir, 'public');
  mkdirSync(folder);
  for (const [name, text] of Object.entries(contents)) writeFileSync(join(folder, `${name}.txt`), text);
  return folder;
}

/** @type {(model: string, env?: Record<string, string>) => import('../harness/types.mjs').Subject} */
const subject = (model, env) => pentaloop('apps/files.mjs', { model, env: (place) => ({ DIR: fill(place), ...env }) });

/** @type {import('../harness/types.mjs').Scenario} */
const scenario = {
  subjects: {
    sped: subject('sped'),
    'no sendfile': subject('sped', { COPY: '1' }),
    nginx: nginx((place) => `listen 127.0.0.1:${place.port}; root ${fill(place)};`),
  },
  cases: {},
};
for (const [name, size] of Object.entries(files)) {
  scenario.cases[name] = {
    title: `A file of ${size}, on 128 connections`,
    // A file this small is sent from memory in any case.
    subjects: name === '4k' ? ['sped', 'nginx'] : undefined,
    measure: wrk({ path: `/${name}.txt`, expect: contents[name] }),
    targets: [
      { subject: 'sped', metric: 'rate', peer: 'nginx', atLeast: 0.9 },
      ...(name === '4k' ? [] : [{ subject: 'sped', metric: 'cpuUs', peer: 'no sendfile' }]),
    ],
  };
}
export default scenario;
