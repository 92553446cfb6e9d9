// Notices the known libraries as the program loads them, and those that it has in a form that cannot be shared.
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { loaders } from '../../loaders.js';
import { isOfProgram } from '../../monitoring/frames.js';
import { esModules } from '../../worker/list-modules.js';
import type { Program } from '../options.js';
import { watchEsBuilds } from './es-builds.js';
import { LIBRARIES, type Library, libraryAt, type Share } from './known.js';
import { sayUnshared } from './notes.js';
import { peers } from './peers.js';
import { stage } from './stage.js';

/** The folders of the packages that have been dealt with, and of those of which any file has loaded. */
const handled = new Set<string>();
const loaded = new Map<string, Library>();
/** A bundle is read while the program serves, so one after the other. */
let scanning = Promise.resolve();

function scanForBundled(path: string): void {
  const scan = async (): Promise<void> => {
    const source = await readFile(path);
    for (const { name, mark } of LIBRARIES) {
      if (mark && source.includes(mark)) sayUnshared(name, `it is bundled into ${path}. Leave it out of the bundle`);
    }
  };
  // A loader may have made the module up.
  scanning = scanning.then(scan).catch(() => {});
}

function onLoaded(path: string, module: { exports: unknown }): void {
  const found = libraryAt(path);
  if (!found) {
    // Another copy starts with the files that the first has had.
    if ((peers.isFirst || stage.hasClients) && isOfProgram({ file: path }) && /\.[cm]?js$/.test(path))
      scanForBundled(path);
    return;
  }
  const { library, file } = found;
  const { name, majors, files, esFile, by } = library;
  const folder = path.slice(0, -file.length);
  loaded.set(folder, library);
  if (file !== esFile && !files.includes(file)) return;
  handled.add(folder);
  try {
    const { version } = JSON.parse(readFileSync(`${folder}package.json`, 'utf8')) as { version: string };
    const major = parseInt(version);
    if (!(major >= majors[0] && major <= majors[1])) {
      return sayUnshared(name, `version ${version} is not known, only ${[...new Set(majors)].join(' to ')}`);
    }
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only if the program uses it, and at once
    const share = (require(`./${by[0]}.js`) as Record<string, Share>)[by[1]];
    module.exports = share(module.exports as never, path);
  } catch (error) {
    sayUnshared(name, `its interface is not the known one (${(error as Error).message})`);
  }
}

export function watchLoads({ script }: Program): void {
  // What is preloaded into the first copy comes before this does.
  for (const [path, module] of Object.entries(require.cache)) if (module?.loaded) onLoaded(path, module);
  // Not `load`, at whose end Node 20 has already put the exports aside for `import`.
  const { prototype } = loaders;
  const compile = prototype._compile;
  prototype._compile = function (...args): unknown {
    const result: unknown = compile.apply(this, args);
    if (args[2] !== 'module') onLoaded(args[1], this as unknown as NodeJS.Module);
    return result;
  };
  watchEsBuilds(script, (path, exports) => onLoaded(path, { exports }));
}

/** In the first copy, once the program has started. */
export function scanLoaded(): void {
  for (const path of esModules()) {
    const found = libraryAt(path);
    if (found) loaded.set(path.slice(0, -found.file.length), found.library);
    else if (isOfProgram({ file: path })) scanForBundled(path);
  }
  for (const [folder, { name }] of loaded) {
    if (!handled.has(folder)) sayUnshared(name, `it was loaded from ${folder} in a way that is not known`);
  }
}
