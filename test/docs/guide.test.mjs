// Follows docs/guide.md from top to bottom, as a reader with two terminals does.
//
// With PENTALOOP_INSTALL set to a tarball or a git URL, it installs that by the guide's commands. Otherwise it links
// this checkout.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { read } from './checks.mjs';

// Loading the support removes this variable, which an install needs if the registry has a private authority.
const { NODE_EXTRA_CA_CERTS } = process.env;
const { freePort, lacking, ownHost, root, scratch, until, within } = await import('../support/index.mjs');

/** What differs from run to run: times, and the column at which a loop is sampled. */
const VARIES = /…|\d+(?= ms)|(?<= )\d+\.\d+(?= s$|$)|(?<=\.js:\d+:)\d+/g;
const SHOWN_PID = '4242';

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** A line that is only `…` stands for any number of lines. With `whole`, no other line may be printed. */
function shows(output, lines, whole) {
  const patterns = lines.map((line) =>
    line.trim() === '…' ? '(?:.*\n)*?' : `${line.split(VARIES).map(escape).join('.*')}\n`,
  );
  return (whole ? new RegExp(`^${patterns.join('')}$`) : new RegExp(`^${patterns.join('(?:.*\n)*?')}`, 'm')).test(
    output,
  );
}

function applyDiff(text, diff) {
  const without = (sign) => diff.replace(new RegExp(`^[${sign}].*\n`, 'gm'), '').replace(/^[-+ ]/gm, '');
  if (!text.includes(without('+'))) throw new Error(`This does not fit server.js:\n${diff}`);
  return text.replace(without('+'), () => without('-'));
}

function link(dir) {
  const modules = path.join(dir, 'node_modules');
  fs.mkdirSync(path.join(modules, '.bin'), { recursive: true });
  fs.symlinkSync(path.join(root, 'node_modules/express'), path.join(modules, 'express'));
  fs.writeFileSync(path.join(dir, 'package.json'), '{}');
  const command = `#!/bin/sh\nexec node '${path.join(root, 'dist/cli/main.js')}' "$@"\n`;
  fs.writeFileSync(path.join(modules, '.bin/pentaloop'), command, { mode: 0o755 });
}

/** Runs a shell in a process group of its own, as a terminal does. */
function terminal(t, script, cwd, variables) {
  const PATH = `${path.dirname(process.execPath)}:${process.env.PATH}`;
  const env = {
    ...process.env,
    ...variables,
    PATH,
    npm_config_yes: 'false',
    npm_config_loglevel: 'error',
    npm_config_update_notifier: 'false',
  };
  const child = spawn('sh', ['-ec', `exec 2>&1\n${script}`], { cwd, env, detached: true });
  const shell = { output: '', done: false, ended: once(child, 'close').finally(() => (shell.done = true)) };
  child.stdout.setEncoding('utf8').on('data', (text) => (shell.output += text));
  shell.interrupt = async () => {
    if (!shell.done) process.kill(-child.pid, 'SIGINT');
    await within(shell.ended, `Ctrl-C to end ${script}`);
  };
  t.teardown(() => shell.interrupt().catch(() => process.kill(-child.pid, 'SIGKILL')));
  return shell;
}

t.test('output is compared but for what varies', async (t) => {
  const shown = ['stalled for 10 ms at …/a.js:8:3', '…', 'took 0.5 s'];
  t.ok(shows('stalled for 912 ms at /x/a.js:8:21\nmore\ntook 1.25 s\n', shown, true));
  t.notOk(shows('stalled for 912 ms at /x/a.js:9:3\ntook 1.25 s\n', shown, true));
  t.notOk(shows('0 reports\nan error\n', ['0 reports'], true));
  t.notOk(shows('10 reports\n', ['0 reports'], false));
});

t.test('the guide', { skip: lacking('curl') }, async (t) => {
  const [port, adminPort] = [await freePort(ownHost), await freePort(ownHost)];
  const guide = read('docs/guide.md')
    .replace('"admin": {', '$& "host": "127.0.0.1",')
    .replace(/127\.0\.0\.1|\b3000\b|\b9100\b/g, (shown) => ({ 3000: port, 9100: adminPort })[shown] ?? ownHost);
  const home = scratch(t);
  fs.rmSync(path.join(home, 'node_modules'), { recursive: true });
  const dir = path.join(home, 'shop');
  const program = path.join(dir, 'server.js');
  let server;

  async function serverPrints(lines, order = (lines) => lines) {
    const printed = () => shows(`${order(server.output.split('\n')).join('\n')}\n`, order(lines.map(withPid)), false);
    await until(() => printed() || server.done, lines[0]).catch(() => {});
    t.ok(printed(), `the server prints: ${lines[0]}`, { output: server.output });
  }
  const withPid = (text) => text.replaceAll(SHOWN_PID, /pentaloop reload (\d+)/.exec(server.output)?.[1]);

  const steps = {
    async sh(script) {
      if (!process.env.PENTALOOP_INSTALL) return link(dir);
      const shell = terminal(t, script.replace(/git\+file:\S+/, '"$PENTALOOP_INSTALL"'), home, { NODE_EXTRA_CA_CERTS });
      t.same(await shell.ended, [0, null], 'it installs', { output: shell.output });
    },
    js: (text) => fs.writeFileSync(program, text),
    json: (text) => fs.writeFileSync(path.join(dir, 'pentaloop.json'), text),
    diff: (diff) => fs.writeFileSync(program, applyDiff(fs.readFileSync(program, 'utf8'), diff)),
    text: (text) => serverPrints(text.trimEnd().split('\n')),
    async console(text) {
      const lines = text.trimEnd().split('\n');
      const commands = lines.filter((line) => line.startsWith('$ ')).map((line) => line.slice(2));
      const printed = lines.filter((line) => !line.startsWith('$ '));
      if (commands[0].startsWith('npx pentaloop run ')) {
        await server?.interrupt();
        server = terminal(t, commands[0], dir);
        // Several processes start at once, so their lines come in any order.
        return serverPrints(printed, (lines) => lines.toSorted());
      }
      const shell = terminal(t, withPid([...commands, 'wait'].join('\n')), dir);
      const [code] = await within(shell.ended, commands[0]);
      t.ok(code === 0 && shows(shell.output, printed, true), commands.join('; '), { code, output: shell.output });
    },
    // systemd itself is not run. Its unit must have the commands that were.
    ini(unit) {
      for (const [, args] of unit.matchAll(/^Exec\w+=\S+\/pentaloop (.*)$/gm))
        t.match(guide, `\n$ npx pentaloop ${args.replace('$MAINPID', SHOWN_PID)}\n`, `the unit's ${args}`);
    },
  };
  for (const [, language, text] of guide.matchAll(/^```(\w+)\n([^]*?)^```$/gm)) {
    await steps[language](text);
    if (!t.passing()) break;
  }
});
