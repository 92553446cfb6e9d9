// scripts/check-package.mjs compiles this twice in a project that has installed pentaloop: as ESM, and as CommonJS.
import assert from 'node:assert/strict';
import { type Model, serve } from 'pentaloop';
import { run } from 'pentaloop/io';
import { Queue } from 'pentaloop/sys';

async function main(): Promise<void> {
  assert.ok(Queue.create({ sizeBytes: 64 }).tryPush(Buffer.from('x')));
  assert.equal(String((await run(process.execPath, ['-p', '6 * 7'])).stdout), '42\n');
  // @ts-expect-error The types have resolved only if this is refused.
  await assert.rejects(serve({ app: './app.ts', model: 'none' }), { code: 'ERR_INVALID_OPTION' });

  for (const model of ['mp', 'sped', 'symped', 'amped', 'seda', 'auto'] satisfies Model[]) {
    const server = await serve({ app: './app.ts', model, host: '127.0.0.1', port: 0 });
    const reply = await fetch(new URL('/hello', server.url));
    assert.equal(await reply.text(), `HELLO from ${model}`);
    await server.close();
    console.log(model);
  }
}

void main();
