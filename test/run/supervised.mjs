import fs from 'node:fs';
import path from 'node:path';
import { request, runCli, scratch, traffic, until } from '../support/index.mjs';
import { programFile, startProgram } from './support.mjs';

/** The text of a release of programs/supervised.cjs. `options` is JavaScript. */
export const release = (name, options = '') =>
  `require(${JSON.stringify(programFile('supervised.cjs'))})('${name}', ${options || '{}'});\n`;

/** What the tests do to a server whose program is app.js in `cwd`. */
export function operate(t, server, cwd) {
  const notes = () => fs.readFileSync(path.join(cwd, 'notes'), 'utf8').split('\n').slice(0, -1);
  const write = (name, text = '') => {
    fs.writeFileSync(path.join(cwd, 'next'), text);
    fs.renameSync(path.join(cwd, 'next'), path.join(cwd, name));
  };
  return Object.assign(server, {
    cwd,
    notes,
    write,
    noted: (note) => until(() => notes().includes(note), `the note ${note}`),
    command: (name) => runCli(t, [name, String(server.child.pid)]),
    deploy: (name, source) => (write('app.js', source), server.command(name)),
    /** The release that answers, its pid and its copy. */
    who: async (target = '/') => (await request(server, target)).text.split(' '),
    /** POSTs on kept and on new connections. `check()` ends them, and asserts that each has run exactly once. */
    load(action = 'soon') {
      const posts = (keepAlive, prefix) =>
        traffic(t, server, (id) => `/${action}/${id}`, { clients: 2, keepAlive, prefix, body: 'x' });
      const loads = [posts(true, 'k'), posts(false, 'n')];
      return {
        advance: (count = 6) => Promise.all(loads.map((load) => load.advance(count))),
        async check(t, { mayFail = false } = {}) {
          const results = (await Promise.all(loads.map((load) => load.stop()))).flat();
          const ran = notes().flatMap((note) => (note.startsWith(`${action} `) ? note.split(' ')[1] : []));
          const failed = results.filter(({ status }) => status !== 200);
          t.same(mayFail ? failed.filter(({ status }) => !(status >= 500)) : failed, [], 'none has failed');
          t.equal(new Set(ran).size, ran.length, 'none has run twice');
          const lost = results.filter(({ id, status }) => status === 200 && !ran.includes(id));
          t.same(lost, [], 'each that was answered has run');
          return results;
        },
      };
    },
  });
}

export async function supervised(t, { flags = [], source = release('one'), config = {}, env } = {}) {
  const cwd = scratch(t, { 'app.js': source, notes: '', 'config.json': JSON.stringify(config) });
  const args = ['--supervise', '--config', 'config.json', ...flags, 'app.js'];
  return operate(t, await startProgram(t, args, { cwd, env }), cwd);
}
