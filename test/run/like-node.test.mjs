import t from 'tap';
import { runCli, scratch, spawnNode } from '../support/index.mjs';
import { certificates } from '../tls/support.mjs';
import { programFile } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const next = issue('next', { issuer: root });
const env = { KEY: own.key, CERT: own.cert, CA: ca, NEXT_KEY: next.key, NEXT_CERT: next.cert, DIR: scratch(t) };
const script = programFile('scenes.cjs');

function scenesOf(t, { stdout }) {
  const [names, ...results] = stdout.split('\n').filter(Boolean).map(JSON.parse);
  const seen = new Map(results);
  t.strictSame([...seen.keys()], names, 'every scene ran');
  return seen;
}

const byNode = await spawnNode(t, [script], { env }).exit();
t.match(byNode, { code: 0, stderr: /^$/ }, 'the scenes pass under node');
const expectations = scenesOf(t, byNode);

for (const [name, flags] of Object.entries({ 'one copy': [], 'behind the front': ['--offload', '/nothing'] })) {
  t.test(name, async (t) => {
    const byRun = await runCli(t, ['run', ...flags, script], { env });
    const seen = scenesOf(t, byRun);
    for (const [scene, expected] of expectations) t.strictSame(seen.get(scene), expected, scene);
    t.notMatch(byRun.stderr, 'Node itself serves', 'no server is left to Node');
    t.equal(byRun.code, 0, 'and the process ends by itself');
  });
}
