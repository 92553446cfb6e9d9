// The libraries whose memory is shared. Each has a file here, which is loaded when the program loads the library.

export interface Library {
  name: string;
  /** The first and the last major version whose interface is known. */
  majors: [number, number];
  /** The files of the package whose exports are changed. */
  files: string[];
  /** Its separate build for `import`. */
  esFile?: string;
  /** A text of its source that outlasts a bundler. */
  mark?: string;
  /** Our file, and its export. */
  by: [file: string, name: string];
}

/** Takes what a file of the library exports, and returns what it is to export. Exports of an ES module stay. */
export type Share = (exports: never, path: string) => unknown;

export const LIBRARIES: Library[] = [
  {
    name: 'express-session',
    majors: [1, 1],
    files: ['index.js'],
    mark: 'connect.session() MemoryStore is not',
    by: ['express-session', 'shareSessions'],
  },
  {
    name: 'memorystore',
    majors: [1, 1],
    files: ['index.js'],
    mark: 'Init MemoryStore',
    by: ['express-session', 'shareMemorystore'],
  },
  { name: 'cookie-parser', majors: [1, 1], files: ['index.js'], by: ['express-session', 'shareCookieSecret'] },
  {
    name: '@fastify/session',
    majors: [10, 11],
    files: ['index.js', 'lib/fastifySession.js'],
    mark: 'the secret must have length 32 or greater',
    by: ['fastify-session', 'shareSessions'],
  },
  { name: 'koa', majors: [2, 3], files: ['lib/application.js'], by: ['koa-session', 'shareKeys'] },
  {
    name: 'koa-session',
    majors: [6, 7],
    files: ['index.js', 'dist/commonjs/index.js'],
    esFile: 'dist/esm/index.js',
    mark: 'app instance required: ',
    by: ['koa-session', 'shareSessions'],
  },
  {
    name: 'express-rate-limit',
    majors: [6, 8],
    files: ['dist/index.cjs'],
    esFile: 'dist/index.mjs',
    mark: 'An invalid store was passed',
    by: ['express-rate-limit', 'shareLimits'],
  },
  {
    name: '@fastify/rate-limit',
    majors: [9, 11],
    files: ['store/LocalStore.js'],
    mark: 'Unknown value for route rate-limit configuration',
    by: ['fastify-rate-limit', 'shareLimits'],
  },
  {
    name: 'rate-limiter-flexible',
    majors: [2, 11],
    files: ['lib/RateLimiterMemory.js'],
    mark: '._memoryStorage.incrby(',
    by: ['rate-limiter-flexible', 'shareLimits'],
  },
  {
    name: '@nestjs/throttler',
    majors: [5, 6],
    files: ['dist/throttler.service.js'],
    mark: 'THROTTLER:MODULE_OPTIONS',
    by: ['nestjs-throttler', 'shareLimits'],
  },
  {
    name: 'socket.io',
    majors: [4, 4],
    files: ['dist/index.js'],
    mark: 'this adapter does not support the serverSideEmit',
    by: ['socket-io', 'shareBroadcasts'],
  },
  {
    name: 'prom-client',
    majors: [14, 15],
    files: ['index.js'],
    mark: 'It is not possible to decrease a counter',
    by: ['prom-client', 'shareMetrics'],
  },
];

/** The library that a file belongs to, and the file's path in it. */
export function libraryAt(path: string): { library: Library; file: string } | undefined {
  const [, name, file] = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\/([^?]+)/.exec(path) ?? [];
  const library = LIBRARIES.find((each) => each.name === name);
  return library && { library, file };
}
