// The kinds of subject. Files are named from bench/. `more` overrides any field of the subject.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile, inBench } from './install.mjs';

/** @typedef {import('./types.mjs').Subject} Subject */

/**
 * `pentaloop serve`.
 * @param {string} app
 * @param {{ model: string, workers?: number, args?: string[], config?: object } & Partial<Subject>} options
 *   `config` holds further options of serve().
 * @returns {Subject}
 */
export function pentaloop(app, { model, workers, args = [], config, ...more }) {
  const main = inBench('../dist/cli/main.js');
  const flags = ['--model', model, ...(workers ? ['--workers', String(workers)] : []), '--host', '127.0.0.1', ...args];
  return {
    command({ port, dir }) {
      const command = [process.execPath, main, 'serve', inBench(app), '--port', String(port), ...flags];
      if (!config) return command;
      writeFileSync(join(dir, 'config.json'), JSON.stringify(config));
      return [...command, '--config', join(dir, 'config.json')];
    },
    needs: [main],
    ready: /^pentaloop serving /m,
    ...more,
  };
}

/**
 * A Node script that listens on $HOST and $PORT.
 * @param {string} file
 * @param {{ args?: string[] } & Partial<Subject>} [options]
 * @returns {Subject}
 */
export function node(file, { args = [], ...more } = {}) {
  return { command: () => [process.execPath, inBench(file), ...args], ...more };
}

/**
 * The same under `pentaloop run`.
 * @param {string} file
 * @param {{ flags?: string[] } & Partial<Subject>} [options]
 * @returns {Subject}
 */
export function run(file, { flags = [], ...more } = {}) {
  const main = inBench('../dist/cli/main.js');
  return { command: () => [process.execPath, main, 'run', ...flags, inBench(file)], needs: [main], ...more };
}

/**
 * A Node script that measures itself for $DURATION_MS and prints its metrics as JSON. See `output`.
 * @type {typeof node}
 */
export const program = (file, options) => node(file, { ...options, server: false });

/** @type {typeof node} */
export function bun(file, { args = [], ...more } = {}) {
  // The `bun` package only moves this file into place, in an install script.
  const binary = inBench(`node_modules/@oven/bun-linux-${process.arch === 'arm64' ? 'aarch64' : 'x64'}/bin/bun`);
  return { command: () => [binary, inBench(file), ...args], needs: [binary], ...more };
}

/** @type {typeof node} */
export function deno(file, { args = [], ...more } = {}) {
  const binary = inBench(`node_modules/@deno/linux-${process.arch}-glibc/deno`);
  const flags = ['--no-lock', '--allow-all'];
  return {
    command: () => [binary, 'run', ...flags, inBench(file), ...args],
    env: { DENO_NO_UPDATE_CHECK: '1' },
    needs: [binary],
    ...more,
  };
}

/** @returns {Subject} a bare epoll loop with a canned reply */
export const floor = () => ({ command: ({ port }) => [compile('floor'), `${port}`], needs: ['cc'], compiled: true });

/**
 * One nginx process, tuned as its manual advises.
 * @param {(place: import('./types.mjs').Place) => string} server the inside of a `server` block, `listen` included
 * @param {(place: import('./types.mjs').Place) => string} [http] what goes before that block
 * @returns {Subject}
 */
export function nginx(server, http) {
  return {
    needs: ['nginx'],
    compiled: true,
    command(place) {
      const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path .;`);
      const config = `
        daemon off; master_process off; pid nginx.pid; error_log stderr;
        events { worker_connections 12000; multi_accept on; }
        http {
          access_log off; default_type text/plain; ${temporary.join(' ')}
          sendfile on; tcp_nopush on; open_file_cache max=100; keepalive_requests 1000000000;
          ${http?.(place) ?? ''}
          server { ${server(place)} }
        }`;
      writeFileSync(join(place.dir, 'nginx.conf'), config);
      return ['nginx', '-e', 'stderr', '-p', place.dir, '-c', 'nginx.conf'];
    },
  };
}
