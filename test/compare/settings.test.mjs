import path from 'node:path';
import t from 'tap';
import { parseCommandLine } from '../../dist/cli/compare/flags.js';
import { reportedOptions, settingsOf } from '../../dist/cli/compare/settings.js';
import { scratch } from '../support/scratch.mjs';

const read = (...args) => settingsOf(parseCommandLine(args).values);

t.test('lists, weights and paths as people type them', async (t) => {
  const settings = read(
    '--connections',
    '64, 8',
    '--connections=8',
    '--models',
    'AMPED,sped',
    '--path',
    '9:/é x?a=1:2',
    '--path',
    '/%20',
  );
  t.same(
    [settings.connections, settings.models],
    [
      [8, 64],
      ['amped', 'sped'],
    ],
  );
  t.same(settings.workload.paths, [
    { path: '/%C3%A9%20x?a=1:2', weight: 9 },
    { path: '/%20', weight: 1 },
  ]);
});

t.test('bodies and messages', async (t) => {
  const bytes = Buffer.from([0xff, 0, 0x5c, 0x6e]);
  const file = path.join(scratch(t, { body: bytes }), 'body');
  t.match(read('--body', `@${file}`).workload, { method: 'POST', body: bytes });
  t.same(read('--message', `@${file}`).workload.message, bytes);
  t.equal(read('--body', '"a\\n"').workload.body.toString(), '"a\\n"');
  t.equal(read('--message', 'é\\r\\n\\xff\\\\n').workload.message.toString('hex'), 'c3a90d0aff5c6e');
});

t.test('a report holds no header value and no body', async (t) => {
  const options = reportedOptions(read('--header', 'Authorization: Bearer secret', '--body', 'secret'));
  t.match(options, { headerNames: ['Authorization'], payloadBytes: 6 });
  t.notMatch(JSON.stringify(options), /secret/);
});

t.test('what is wrong is named before anything runs', async (t) => {
  const dir = scratch(t);
  for (const [args, message] of [
    [['--conections', '4'], /--conections/],
    [['--connections', '0'], /--connections takes a whole number from 1/],
    [['--rate', '1,050'], /write 1000, not 1,000/],
    [['--rate', '1,2,3,4,5,6,7,8,9'], /at most 8/],
    [['--duration-ms', '2s'], /--duration-ms/],
    [['--models', 'sped,fast'], /"fast" is none of/],
    [['--path', 'users'], /--path takes a path/],
    [['--path', '0:/'], /weight/],
    [['--method', 'GET /x'], /--method/],
    [['--header', 'A: b\r\nC: d'], /one line/],
    [['--header', 'no colon'], /Name: value/],
    [['--header', 'Content-Length: 3'], /follows from --body/],
    [['--body', `@${dir}/none`], /no file/],
    [['--body', 'x'.repeat(1e5), '--connections', '20000'], /1 GiB/],
    [['--message', 'a', '--path', '/'], /--path is for HTTP/],
    [['--reply-bytes', '3'], /needs --message/],
    [['--run', 'true', '--rate', '5'], /--rate cannot be used with --run/],
    [['--json', `${dir}/none/out.json`], /--json needs a file that it can write: ENOENT/],
    [['--html', dir], /--html needs a file that it can write: .* is no file/],
  ]) {
    t.throws(() => read(...args), { code: 'ERR_INVALID_OPTION', message }, String(message));
  }
});
