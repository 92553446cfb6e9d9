import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/**
 * A temporary folder outside this package, holding `files`, from which 'pentaloop' can be imported as if it were
 * installed. Its path is short enough for a Unix socket. tap tears down in reverse, so servers close before it goes.
 */
export function scratch(t, files = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'pentaloop-')));
  t.teardown(() => fs.rmSync(dir, { recursive: true, force: true }));
  fs.mkdirSync(path.join(dir, 'node_modules'));
  fs.symlinkSync(root, path.join(dir, 'node_modules/pentaloop'));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), content);
  }
  return dir;
}

/** The path of a temporary module that holds `source`. */
export function appFile(t, source) {
  return path.join(scratch(t, { 'app.mjs': source }), 'app.mjs');
}

/** An app that is `make(...)` of the module at `url`: for what an app declares before `init` can see `data`. */
export function madeApp(t, url, argumentSource = '') {
  return appFile(t, `import { make } from ${JSON.stringify(url)};\nexport default make(${argumentSource});\n`);
}
