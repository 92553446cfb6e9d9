import t from 'tap';
import { concat, connect, eachModel, encodeRequest, range, startProbed } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

eachModel(t, async (t, variant) => {
  const client = await connect(t, (await startProbed(t, httpApp, variant.options)).server);
  const names = range(10_000).map(String);
  // Several megabytes in batches of short records, of sizes that leave the ring's end unused by varying amounts.
  const requests = names.map((name, n) => encodeRequest(`/say/${name}`, { headers: { Pad: 'x'.repeat(n % 701) } }));
  client.write(concat(requests));
  const wrong = [];
  for (const name of names) {
    const { status, text } = await client.reply();
    if (text !== name) wrong.push({ name, status, text });
  }
  t.same(wrong, [], 'each request is read as it was sent, also where the ring wraps');
});
