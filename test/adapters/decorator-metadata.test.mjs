import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { failsWith } from '../cli/fixtures.mjs';
import { eachModel, request, root, runCli, scratch, start, startCli } from '../support/index.mjs';

const serve = (file) => ['serve', file, '--host', '127.0.0.1', '--port', '0', '--model', 'sped'];
const decorating = { experimentalDecorators: true, emitDecoratorMetadata: true, paths: { '@/*': ['./*'] } };

const sources = {
  // As much of reflect-metadata as tsc's output calls.
  'record.ts': `export const recorded: string[] = [];
    const note = (key: string, value: unknown) => recorded.push(key + ' ' + [value].flat().map((type) => type?.name));
    Object.assign(Reflect, { metadata: (key: string, value: unknown) => () => void note(key, value) });
    export const Mark = (...args: unknown[]): void => {};`,
  'order.ts': `import { Mark } from '@/record';
    export class Order { @Mark count!: number; }`,
  'shop.ts': `import { Order } from './order.js';
    import { Mark, recorded } from './record';
    interface Unseen {
      line: 4;
    }
    export class Shop { constructor(@Mark order: Order, name: string) {} }
    export const facts = () => ({ recorded, place: /shop\\.\\w+:\\d+/.exec(new Error().stack!)?.[0] });`,
  'app.ts': "import { facts } from './shop';\nexport default { http: () => ({ json: facts() }) };",
  'program.ts': "import { facts } from './shop';\nconsole.log(JSON.stringify(facts()));",
};
const expected = { recorded: ['design:type Number', 'design:paramtypes Order,String'], place: 'shop.ts:7' };

function project(t, { type = 'commonjs', options, files, typescript = true } = {}) {
  const cwd = scratch(t, {
    'package.json': JSON.stringify({ type }),
    'tsconfig.json': JSON.stringify({ compilerOptions: { ...decorating, ...options } }),
    ...sources,
    ...files,
  });
  if (typescript) fs.symlinkSync(path.join(root, 'node_modules/typescript'), path.join(cwd, 'node_modules/typescript'));
  return { cwd };
}

async function served(t, file, where) {
  const server = await startCli(t, serve(file), where);
  const { json } = await request(server, '/');
  t.equal(server.stderr, '');
  return json;
}

for (const type of ['commonjs', 'module']) {
  await t.test(`the metadata is there, and stacks name the source's lines: ${type}`, async (t) => {
    const where = project(t, { type, options: { module: 'nodenext', sourceMap: true, outDir: 'dist' } });
    t.same(await served(t, 'app.ts', where), expected, 'under serve');
    t.same(JSON.parse((await runCli(t, ['run', 'program.ts'], where)).stdout), expected, 'under run');
  });

  await t.test(`without typescript, only a file with decorators is refused: ${type}`, async (t) => {
    const plain = "/** @see nothing */\nexport default { http: () => ({ json: '@Mark' as string }) };";
    const where = project(t, { type, typescript: false, files: { 'plain.ts': plain } });
    t.equal(await served(t, 'plain.ts', where), '@Mark');
    const advice = /(order|shop)\.ts has decorators.*emitDecoratorMetadata.*npm install typescript/;
    for (const args of [serve('app.ts'), ['run', 'program.ts']]) failsWith(t, await runCli(t, args, where), advice);
  });
}

await t.test('one kind of module imports the other', async (t) => {
  const files = {
    'app.mts': sources['app.ts'],
    'shop.cts': sources['shop.ts'],
    'other.mts': sources['app.ts'].replace('./shop', './shop.cjs'),
  };
  const where = project(t, { files });
  t.same(await served(t, 'app.mts', where), expected);
  t.same(await served(t, 'other.mts', where), { ...expected, place: 'shop.cts:7' });
});

await t.test('CommonJS is as tsc makes it', async (t) => {
  const files = {
    'node_modules/callable/index.js': "module.exports = () => 'called';",
    'owner.ts': "import { Mark } from './record'; import { Pet } from './pet'; export class Owner { @Mark pet!: Pet; }",
    'pet.ts':
      "import { Mark } from './record'; import { Owner } from './owner'; export class Pet { @Mark owner!: Owner; }",
    'app.ts': `import * as callable from 'callable';
      import './owner';
      import { recorded } from './record';
      export default { http: () => ({ json: [callable(), ...recorded] }) };`,
  };
  const where = project(t, { options: { module: 'commonjs' }, files });
  t.same(await served(t, 'app.ts', where), ['called', 'design:type Object', 'design:type Pet']);
});

await t.test('a syntax error is not compiled into something else', async (t) => {
  const where = project(t, { files: { 'order.ts': '\nexport class Order { count: = 1 }' } });
  failsWith(t, await runCli(t, serve('app.ts'), where), /order\.ts:2:29: Type expected/);
});

await t.test('a typescript that has no compiler in JavaScript counts as none', async (t) => {
  const files = { 'node_modules/typescript/package.json': '{}', 'node_modules/typescript/index.js': '' };
  failsWith(t, await runCli(t, serve('app.ts'), project(t, { typescript: false, files })), /version 5 or 6/);
});

await eachModel(t, async (t, { options }) => {
  const server = await start(t, path.join(project(t).cwd, 'app.ts'), { ...options, workers: 1 });
  t.same((await request(server, '/')).json, expected);
});
