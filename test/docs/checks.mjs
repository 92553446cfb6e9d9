// Each check takes pages, as `{ [path from the package's root]: text }`, and returns a line for each fault.
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { root } from '../support/scratch.mjs';

const FENCED = /^( *)(`{3,})(\w*).*\n([^]*?)^\1\2$/gm;
const LINK = /\]\(<?([^\s)>]+)|^\[[^\]]+\]: +(\S+)|\b(?:href|src)="([^"]+)"/gm;

export const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const lineAt = (text, index) => text.slice(0, index).split('\n').length;
const blank = (text) => text.replace(/./g, ' ');

/** Compiles each `ts` block as a module inside the package, where 'pentaloop' resolves through its `exports`. */
export function typeFaults(pages) {
  const blocks = new Map();
  for (const [page, text] of Object.entries(pages)) {
    for (const { 3: language, 4: source, index } of text.matchAll(FENCED)) {
      if (language !== 'ts' && language !== 'typescript') continue;
      blocks.set(path.join(root, `block-${blocks.size}.mts`), { page, source, fenceLine: lineAt(text, index) });
    }
  }
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.Node16,
    lib: ['lib.es2023.d.ts'],
    types: ['node'],
    typeRoots: [path.join(root, 'node_modules/@types')],
    skipLibCheck: true,
    noEmit: true,
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => blocks.get(file)?.source ?? ts.sys.readFile(file);
  const program = ts.createProgram([...blocks.keys()], options, host);
  return ts.getPreEmitDiagnostics(program).map(({ file, start, messageText }) => {
    const block = blocks.get(file?.fileName);
    const where = block ? `${block.page}:${block.fenceLine + lineAt(block.source, start)}` : file?.fileName;
    return `${where}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`;
  });
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(text) {
  const anchors = new Set();
  for (const [, heading] of text.replace(FENCED, '').matchAll(/^#{1,6} +(.+)$/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, '').toLowerCase();
    const slug = words.replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-');
    let anchor = slug;
    for (let count = 1; anchors.has(anchor); count++) anchor = `${slug}-${count}`;
    anchors.add(anchor);
  }
  return anchors;
}

export function linkFaults(pages) {
  const resolves = (page, link) => {
    const [file, anchor] = link.split('#').map(decodeURIComponent);
    const target = file ? path.join(path.dirname(page), file) : page;
    if (!(target in pages) && !fs.existsSync(path.join(root, target))) return false;
    return !anchor || !target.endsWith('.md') || anchorsOf(pages[target] ?? read(target)).has(anchor);
  };
  return Object.entries(pages).flatMap(([page, text]) => {
    const prose = text.replace(FENCED, blank).replace(/`[^`\n]*`/g, blank);
    return [...prose.matchAll(LINK)].flatMap((match) => {
      const link = match[1] ?? match[2] ?? match[3];
      return /^[a-z]+:/.test(link) || resolves(page, link) ? [] : [`${page}:${lineAt(text, match.index)}: ${link}`];
    });
  });
}

/** Compares the codes in the strings of `sources` with those that begin a row of `page`. One that is only tested for is not given. */
export function codeFaults(sources, page) {
  const given = new Set(
    Object.values(sources).flatMap((text) => text.match(/(?<=(?<![!=]== )['"`])ERR_\w+(?=['"`])/g) ?? []),
  );
  const listed = new Set(page.match(/(?<=^\| `)ERR_\w+(?=`)/gm));
  return [
    ...[...given].filter((code) => !listed.has(code)).map((code) => `${code} is not listed`),
    ...[...listed].filter((code) => !given.has(code)).map((code) => `${code} is never given`),
  ];
}
