// How long a saved change to a small TypeScript app takes to show in a reply, under one of three watchers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inBench } from '../harness/install.mjs';

const { DIR, PORT } = process.env;
const SAVES = 5;
const main = inBench('../dist/cli/main.js');
const COMMANDS = {
  serve: [main, 'serve', 'app.ts', '--watch', '--host', '127.0.0.1'],
  run: [main, 'run', '--watch', 'server.ts'],
  tsx: [inBench('../node_modules/tsx/dist/cli.mjs'), 'watch', 'server.ts'],
};

function save(name, text) {
  writeFileSync(join(DIR, 'new'), text);
  renameSync(join(DIR, 'new'), join(DIR, name));
}

let refused = 0;

async function shows(word) {
  for (const deadline = performance.now() + 30_000; performance.now() < deadline; await sleep(5)) {
    try {
      const [reply] = await once(get({ host: '127.0.0.1', port: PORT, agent: false }), 'response');
      if ((await reply.toArray()).join('') === word) return;
    } catch {
      refused++;
    }
  }
  throw new Error(`no reply with ${word}`);
}

const saveWord = (word) => save('word.ts', `export const word: string = '${word}';`);
save('app.ts', "import { word } from './word.js'; export default { http: (): string => word };");
save(
  'server.ts',
  `import { createServer } from 'node:http'; import { word } from './word.js';
  createServer((_, res) => res.end(word)).listen(${PORT}, '127.0.0.1');`,
);
saveWord('first');
const child = spawn(process.execPath, COMMANDS[process.argv[2]], { cwd: DIR, stdio: 'ignore' });
try {
  await shows('first');
  refused = 0;
  const times = [];
  while (times.length < SAVES) {
    // Nobody saves again sooner.
    await sleep(1500);
    const [word, savedAt] = [`${Math.random()}`, performance.now()];
    saveWord(word);
    await shows(word);
    times.push(performance.now() - savedAt);
  }
  console.log(JSON.stringify({ savedMs: times.sort((a, b) => a - b)[SAVES >> 1], refused }));
} finally {
  child.kill();
  await once(child, 'exit');
}
