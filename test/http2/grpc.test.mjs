import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import t from 'tap';
import { range, start, underModels, until } from '../support/index.mjs';

const example = (name) => fileURLToPath(new URL(`../../examples/grpc/${name}`, import.meta.url));
const { Greeter } = grpc.loadPackageDefinition(loadSync(example('greeter.proto'))).demo;

underModels(t, ['symped', 'amped'], async (t, variant) => {
  const server = await start(t, example('greeter.ts'), { ...variant.options, http2: true });
  const client = new Greeter(`127.0.0.1:${server.port}`, grpc.credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
  });
  t.teardown(() => client.close());
  const greet = promisify(client.Greet.bind(client));

  t.same(await greet({ name: 'Ada' }), { text: 'Hello, Ada' });
  t.equal((await greet({ name: 'x'.repeat(1_000_000) })).text.length, 1_000_007);
  await t.rejects(greet({}), { code: grpc.status.INVALID_ARGUMENT, details: 'a name is needed' });
  const unknown = promisify(client.makeUnaryRequest.bind(client, '/demo.Greeter/Other', Buffer.from, String));
  await t.rejects(unknown(''), { code: grpc.status.UNIMPLEMENTED });

  const call = client.GreetEach();
  const texts = [];
  call.on('data', ({ text }) => texts.push(text));
  for (const n of range(5)) {
    call.write({ name: `n${n}` });
    await until(() => texts.length > n, 'an answer before the next name');
  }
  for (const n of range(2000)) call.write({ name: `n${n + 5}` });
  const [{ code }] = await once(call.end(), 'status');
  await until(() => texts.length === 2005);
  t.same([code, texts], [grpc.status.OK, range(2005).map((n) => `Hello, n${n}`)]);
});
