import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { invalidOption } from '../rules.js';
import { resolveTlsFiles } from '../runtime/tls/options.js';
import type { ServeOptions } from '../types/options.js';
import { describe, isObject } from '../values.js';
import { locateJsonError } from './json-error.js';

/** Of the format. A file that names none has version 1. */
const VERSION = 1;

function readText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    if (file.trimStart().startsWith('{')) throw invalidOption('--config takes the name of a file, not JSON');
    if ((error as NodeJS.ErrnoException).code === 'ENOENT')
      throw invalidOption(`There is no config file ${file}. Create it, or correct the path after --config`);
    throw invalidOption(`The config file ${file} cannot be read as UTF-8: ${(error as Error).message}`);
  }
}

function parse(file: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // V8's message quotes the text, which may hold a password.
    const { line, column, cause } = locateJsonError(text);
    const place = `line ${line}, column ${column}`;
    throw invalidOption(`The config file ${file} is not valid JSON at ${place}${cause ? `: ${cause}` : ''}`);
  }
}

/** Reads a JSON file of serve()'s options. Paths in it are relative to the file. */
export function readConfig(file: string): Partial<ServeOptions> {
  const config = parse(file, readText(file));
  if (!isObject(config)) throw invalidOption(`The config file ${file} must hold an object`);
  if (config.version !== undefined && config.version !== VERSION) {
    throw invalidOption(
      `The config file ${file} has version ${describe(config.version)}, and this pentaloop reads version ${VERSION}`,
    );
  }
  delete config.version;
  const anchor = (options: Record<string, unknown>, names: string[]): void => {
    for (const name of names) {
      const value = options[name];
      if (typeof value === 'string' && value !== '' && !value.startsWith('file:'))
        options[name] = resolve(dirname(file), value);
    }
  };
  anchor(config, ['app', 'path', 'cpuProf']);
  if (isObject(config.accessLog)) anchor(config.accessLog, ['file', 'path']);
  if (isObject(config.static)) anchor(config.static, Object.keys(config.static));
  for (const name of ['tls', 'broker']) {
    if (config[name] !== undefined) config[name] = resolveTlsFiles(config[name], dirname(file));
  }
  if (config.app !== undefined && typeof config.app !== 'string') throw invalidOption(`In ${file}, app must be a path`);
  return config;
}
