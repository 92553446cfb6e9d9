import net from 'node:net';
import t from 'tap';
import { spawnNode } from '../support/cli.mjs';
import { until } from '../support/until.mjs';

t.test('the example keeps each room on one shard, and apart from the others', async (t) => {
  const server = spawnNode(t, ['-r', 'tsx/cjs', 'examples/sixth-model.ts'], { env: { PORT: '0' } });
  const [, port] = await until(() => /port (\d+)\n/.exec(server.stdout), 'the example to listen');
  const join = async (greeting) => {
    const member = { socket: net.connect(Number(port), '127.0.0.1'), heard: '' };
    t.teardown(() => member.socket.destroy());
    member.socket.on('data', (text) => (member.heard += text)).on('error', () => {});
    member.socket.write(greeting);
    await until(() => member.heard || member.socket.destroyed, `an answer to ${greeting}`);
    return member;
  };
  const [first, other, tooLong] = [await join('a\n'), await join('b\n'), await join('x'.repeat(200))];
  const second = await join('a\r\nhello\n');
  await until(() => first.heard.includes('hello'));
  first.socket.write('hi\n');
  await until(() => second.heard.includes('hi'));
  t.equal(first.heard, 'joined a on shard 1\nhello\n');
  t.equal(second.heard, 'joined a on shard 1\nhi\n');
  t.equal(other.heard, 'joined b on shard 0\n');
  t.equal(tooLong.heard, '');
  t.equal(server.stderr, '');
});
