// Compiles one file at a time with the `typescript` package that the program has installed.
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type TypeScript from 'typescript';
import { codedError } from '../errors.js';

/** Plain data, since it crosses to Node's thread for hooks. */
export interface Project {
  /** The path of the program's first file. */
  entry: string;
  tsconfig: string;
  /** As in JSON, with what the tsconfig extends. */
  compilerOptions: object;
}

export type Compile = (source: string, file: string, format: 'commonjs' | 'module') => string;

/** The output runs from memory, in the place of its source. */
const IN_PLACE: TypeScript.CompilerOptions = {
  inlineSourceMap: true,
  sourceMap: false,
  inlineSources: false,
  sourceRoot: undefined,
  mapRoot: undefined,
  outDir: undefined,
  emitDeclarationOnly: false,
  rewriteRelativeImportExtensions: false,
};

function findTypeScript({ entry }: Project): typeof TypeScript | undefined {
  const require = createRequire(entry);
  try {
    // By its package.json, since under a `baseUrl` the bare name may be one of the program's files.
    const found = require(dirname(require.resolve('typescript/package.json'))) as Partial<typeof TypeScript>;
    return found.transpileModule ? (found as typeof TypeScript) : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

/** Null if the program has no TypeScript that can be called from JavaScript. */
export function compilerOf(project: Project): Compile | null {
  const ts = findTypeScript(project);
  if (!ts) return null;
  const { CommonJS, Node16, ESNext } = ts.ModuleKind;
  const { options } = ts.convertCompilerOptionsFromJson(project.compilerOptions, dirname(project.tsconfig));
  // TypeScript 5 would take ES5, which cannot extend a real class. A later one would change how fields are defined.
  options.target ??= ts.ScriptTarget.ES2021;
  const keepsJsx = [undefined, ts.JsxEmit.Preserve, ts.JsxEmit.ReactNative].includes(options.jsx);
  if (keepsJsx) options.jsx = ts.JsxEmit.React;
  // Node16 makes CommonJS too, but leaves import() as it is.
  const modules = { commonjs: options.module === CommonJS ? CommonJS : Node16, module: ESNext };

  return (source, file, format) => {
    const { outputText, diagnostics = [] } = ts.transpileModule(source, {
      // The name would decide the format, and a .mts file may be required.
      fileName: format === 'commonjs' ? file.replace(/\.mts$/, '.cts') : file,
      compilerOptions: { ...options, ...IN_PLACE, module: modules[format] },
      reportDiagnostics: true,
    });
    // Those without a file are about options.
    const fault = diagnostics.find((each) => each.file);
    if (!fault?.file) return outputText;
    const { line, character } = fault.file.getLineAndCharacterOfPosition(fault.start ?? 0);
    const message = ts.flattenDiagnosticMessageText(fault.messageText, '\n');
    throw new SyntaxError(`${file}:${line + 1}:${character + 1}: ${message}`);
  };
}

/** For a program without a compiler. `compiled` is what tsx made of `file`, and has this helper for any decorator. */
export function refuseDecorators({ tsconfig }: Project, compiled: string, file: string): void {
  if (!/\bvar .*__decorateClass ?=/.test(compiled)) return;
  throw codedError(
    'ERR_MISSING_PACKAGE',
    `${file} has decorators, and ${tsconfig} has emitDecoratorMetadata, which takes the package typescript in ` +
      'version 5 or 6. Run `npm install typescript@6`, or compile the app first and give pentaloop the JavaScript',
  );
}
