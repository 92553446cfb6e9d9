// No message shows a secret, wherever it is put by mistake.
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import t from 'tap';
import { locateJsonError } from '../../dist/cli/json-error.js';
import { request, runCli, start, startCli } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { certificates } from '../tls/support.mjs';
import { failsWith, project } from './fixtures.mjs';

const SECRET = 'hunter2';
const url = `nats://ann:${SECRET}@127.0.0.1:1`;
const withConfig = ['serve', 'app.mjs', '--config', 'config.json'];

await t.test('a config file that is no JSON is given a line and a column only', async (t) => {
  const text = `{\r\n  "broker": {\r\n    "pass":${SECRET}\r\n  }\r\n}`;
  const { code, stderr } = await runCli(t, withConfig, project(t, { 'config.json': text }));
  t.same([code, stderr], [2, 'pentaloop: The config file config.json is not valid JSON at line 3, column 12\n']);
});

await t.test('the place is right for each kind of mistake', async (t) => {
  const mistakes = [
    '|',
    '{"a":1,|}',
    "{|'a':1}",
    '{"a":"b|',
    '{"a":"\\|x"}',
    '{"a":0|1}',
    '{} |x',
    '{"a" |1}',
    '[tr|y]',
  ];
  for (const marked of [...mistakes, '{|// note', '["a|\n"]', '[|x JSON at position 99']) {
    t.has(locateJsonError(marked.replace('|', '')), { line: 1, column: marked.indexOf('|') + 1 }, marked);
  }
  const causes = { ' \n': /empty/, '{"a":': /too soon/, '{ // a\n}': /comments/, '{"a":1,\n}': /comma/ };
  for (const [text, cause] of Object.entries(causes)) t.match(locateJsonError(text).cause, cause);
  await holds(t, 500, [fc.json({ stringUnit: 'binary' }), fc.nat()], async (json, number) => {
    const at = number % (json.length + 1);
    return locateJsonError(`${json.slice(0, at)}\0${json.slice(at)}`).column === at + 1;
  });
});

await t.test('options', async (t) => {
  const { key, cert } = certificates(t).own;
  const [, encoded] = key.split('\n');
  const seed = `SU${createHash('sha256').digest('hex').replace(/\d/g, 'q').toUpperCase().slice(0, 56)}`;
  const broker = (more) => ({ broker: { url: 'nats://127.0.0.1:1', ...more } });
  const cases = [
    ...['user', 'pass', 'token', 'nkey', 'credsFile'].map((name) => [name, broker({ [name]: [SECRET] })]),
    ['pass', broker({ user: 'ann', pass: { value: SECRET } })],
    ['url', broker({ url: url.replace('nats', 'amqp') })],
    ['stages', broker({ stages: url })],
    ['prefix', broker({ prefix: url })],
    ['credsFile', broker({ credsFile: `-----BEGIN NATS USER JWT-----\n${SECRET}\n------END NATS USER JWT------` })],
    ['credsFile', broker({ credsFile: seed })],
    ['keyFile', broker({ tls: { keyFile: key } })],
    ['tls', broker({ tls: key })],
    ['broker', { broker: url }],
    ['broker', { broker: { [url]: true } }],
    ['tls', { tls: key }],
    ['passphrase', { tls: { key, cert, passphrase: [SECRET] } }],
    ['key', { tls: { key: { pem: key }, cert } }],
    ['keyFile', { tls: { keyFile: key.replace(/-----.*|\n/g, ''), cert } }],
    ['keyFile', { tls: { keyFile: Buffer.from(SECRET), cert } }],
    ['keyFile', { tls: { keyFile: [key], cert } }],
    ['minVersion', { tls: { key, cert, minVersion: key } }],
    ['shared', { shared: `redis://:${SECRET}@127.0.0.1` }],
    ['accessLog', { accessLog: `https://127.0.0.1/logs?token=${SECRET}` }],
    ['port', { port: url }],
    ['data', { data: { password: () => 'hunter2' } }],
    ['accessLog', { accessLog: { port: url } }],
    ['workers', { workers: { token: SECRET } }],
  ];
  for (const [name, options] of cases) {
    const error = await start(t, { http: () => '' }, options).catch((error) => error);
    t.match(error, { code: 'ERR_INVALID_OPTION', message: name }, name);
    const shown = [SECRET, '68 75 6e', encoded.slice(0, 24), seed].filter((each) => error.stack.includes(each));
    t.same(shown, [], error.message);
  }
});

await t.test('the command line', async (t) => {
  const options = project(t, { 'config.json': JSON.stringify({ version: url }) });
  for (const args of [
    [url],
    ['serve', url],
    ['serve', 'app.mjs', '--broker', 'nats://127.0.0.1:1', url],
    ['serve', 'app.mjs', '--config', JSON.stringify({ broker: { pass: SECRET } })],
    withConfig,
  ]) {
    const result = await runCli(t, args, options);
    failsWith(t, result, 'pentaloop: ');
    t.notMatch(result.stderr, SECRET, result.stderr.split('\n')[0]);
  }
});

await t.test("a reply that is refused keeps the app's data out of the log", async (t) => {
  const app = `export default { http: () => ({ body: { user: 'ann', token: '${SECRET}' } }) };`;
  const args = ['serve', 'app.mjs', '--host', '127.0.0.1', '--port', '0', '--model', 'sped'];
  const server = await startCli(t, args, project(t, { 'app.mjs': app }));
  t.equal((await request(server, '/')).status, 500);
  await server.logged(/not \{ user, token \}/);
  t.notMatch(server.stderr, SECRET);
});
