// `pentaloop profile` reaches every worker, however the program is served.
import t from 'tap';
import { MODES, startMode } from '../observe/live-servers.mjs';
import { startProfile, visit, WORK } from './profiling.mjs';

for (const [name, { threads }] of Object.entries(MODES)) {
  t.test(name, async (t) => {
    const server = await startMode(t, name, { 'work.js': WORK });
    const profile = await startProfile(t, server);
    await visit(server, 6, '/slow/0025', '/users/secret');
    const { code, stdout, rows } = await profile.finish();
    t.equal(code, 0);
    t.ok(Number(/(\d+) workers? of server/.exec(stdout)[1]) >= threads, 'every worker is sampled', { stdout });
    t.match(rows['GET /slow/:ms']?.functions, /spin +work\.js:3/, stdout);
    t.notMatch(stdout, /secret|0025|left out/);
  });
}
