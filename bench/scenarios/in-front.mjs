// What the loop answers without the app, beside nginx: a file of the option `static`, and a hit of the option `cache`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTROL, PAGE } from '../apps/cached.mjs';
import { wrk } from '../harness/measures.mjs';
import { nginx, pentaloop } from '../harness/subjects.mjs';

const FILE = 'f'.repeat(4096);

/** @type {(subject: import('../harness/types.mjs').Subject) => import('../harness/types.mjs').Subject} */
const withFile = (subject) => ({
  ...subject,
  command(place) {
    writeFileSync(join(place.dir, '4k.txt'), FILE);
    return subject.command(place);
  },
});

/** @type {import('../harness/types.mjs').Scenario} */
const scenario = {
  subjects: {
    // A folder starts from the config file, which lies beside the file.
    static: withFile(pentaloop('apps/cached.mjs', { model: 'amped', workers: 1, config: { static: { '/': '.' } } })),
    nginx: withFile(nginx(({ port, dir }) => `listen 127.0.0.1:${port}; root ${dir};`)),
    cache: pentaloop('apps/cached.mjs', { model: 'amped', workers: 1, args: ['--cache'] }),
    proxy_cache: nginx(
      ({ port, dir }) =>
        `listen 127.0.0.1:${port}; location / { proxy_cache pages; proxy_pass http://unix:${dir}/app:; }`,
      ({ dir }) => `
        proxy_cache_path ${dir}/pages keys_zone=pages:1m;
        server { listen unix:${dir}/app; add_header Cache-Control ${CONTROL}; return 200 ${PAGE}; }`,
    ),
  },
  cases: {
    file: {
      title: 'A file of 4 KiB, on 128 connections',
      subjects: ['static', 'nginx'],
      measure: wrk({ path: '/4k.txt', expect: FILE }),
      targets: [{ subject: 'static', metric: 'cpuUs', peer: 'nginx', atMost: 1 }],
    },
    hit: {
      title: 'A stored reply of 1 KiB, on 128 connections',
      subjects: ['cache', 'proxy_cache'],
      measure: wrk({ expect: PAGE }),
      targets: [{ subject: 'cache', metric: 'cpuUs', peer: 'proxy_cache', atMost: 0.7 }],
    },
  },
};
export default scenario;
