// Compares the types that the package exports, and those they refer to, with the snapshot. --write refreshes it.
// Comments, private members and the files that declarations stand in are no part of it.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';
import { root } from './run.mjs';

const SNAPSHOT = 'test/public-types.txt';

process.chdir(root);
/** @type {[string, { types: string }][]} */
const entries = Object.entries(JSON.parse(readFileSync('package.json', 'utf8')).exports);
const program = ts.createProgram(
  entries.map(([, { types }]) => resolve(types)),
  { module: ts.ModuleKind.Node16, types: [] },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });
/** @type {Map<ts.Node, string>} */
const found = new Map();

/** @type {(node: ts.Node) => boolean} */
const isOurs = (node) => ts.isSourceFile(node.parent) && node.parent.fileName.startsWith(resolve('dist'));

/** @type {(symbol: ts.Symbol | undefined) => void} */
function collect(symbol) {
  const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  for (const declaration of target?.declarations ?? []) {
    const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
    if (!statement.parent || !isOurs(statement) || found.has(statement)) continue;
    const printed = printer.printNode(ts.EmitHint.Unspecified, statement, statement.getSourceFile());
    const text = printed
      .replace(/^(export )?(declare )?/, '')
      .replace(/^ +(#private|private (?!constructor)).*\n/gm, '');
    found.set(statement, text);
    collectWithin(statement);
  }
}

/** @type {(node: ts.Node) => void} */
function collectWithin(node) {
  if (ts.isIdentifier(node)) collect(checker.getSymbolAtLocation(node));
  ts.forEachChild(node, collectWithin);
}

const lists = entries.map(([path, { types }]) => {
  const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(resolve(types))));
  symbols.forEach(collect);
  return [`pentaloop${path.slice(1)} exports`, ...symbols.map(({ name }) => `    ${name}`).sort()].join('\n');
});
const current = `${[...lists, ...[...found.values()].sort()].join('\n\n')}\n`;

if (process.argv.includes('--write')) {
  writeFileSync(SNAPSHOT, current);
} else if (spawnSync('diff', ['-u', SNAPSHOT, '-'], { input: current, stdio: ['pipe', 2, 2] }).status !== 0) {
  console.error('The public types have changed. If that is meant, and breaks no user, run `npm run update-types`.');
  process.exitCode = 1;
}
