// The shapes that scenarios are written in.

/**
 * @typedef {object} Scenario
 * @property {Record<string, Subject>} subjects
 * @property {Record<string, Case>} cases Each is one table. They share the running subjects.
 * @property {'split' | 'shared'} [cores] Server on one core and client on another (default), or both on both.
 */

/**
 * @typedef {object} Subject
 * @property {(place: Place) => string[]} command Must listen on 127.0.0.1 at `port`, also given as $PORT.
 * @property {Record<string, string> | ((place: Place) => Record<string, string>)} [env]
 * @property {string[]} [needs] Programs or absolute paths. Without one, the subject is named and skipped.
 * @property {RegExp} [ready] Output to wait for. Default: until the port takes a connection.
 * @property {boolean} [compiled] It has no JIT, so a brief warm-up will do.
 * @property {boolean} [server] False for a program that is not started ahead, but run by the `output` measure.
 * @property {Record<string, Subject>} [beside] Servers that it depends on. Each one's port is in the environment
 *   variable of that name. They run on the client's core, and their CPU time is not counted.
 */

/**
 * @typedef {object} Place
 * @property {number} port
 * @property {string} dir An empty folder, removed afterwards.
 */

/**
 * @typedef {object} Case
 * @property {string} title
 * @property {Measure} measure
 * @property {string[]} [subjects] Default: all.
 * @property {Target[]} [targets]
 * @property {string[]} [needs] Programs that the measure runs, beyond those it declares itself.
 * @property {Record<string, string>} [columns] The metrics to show, with their headings. Default: all.
 * @property {number} [repeats] A cap on the repeats, for a slow or steady measure.
 * @property {boolean} [warmUp] Default: true, short runs of the measure that are not counted.
 * @property {boolean} [fresh] Starts the subject anew for each measurement.
 * @property {boolean} [together] Measures all subjects at once, on the same core. For close ratios of CPU time.
 */

/**
 * With a peer, the bound is on subject ÷ peer. Without one it is on the metric itself.
 * With a peer and no bound, the ratio is only shown.
 * @typedef {object} Target
 * @property {string} subject
 * @property {string} metric
 * @property {string} [peer]
 * @property {number} [atLeast]
 * @property {number} [atMost]
 */

/**
 * @typedef {object} Server
 * @property {string} name The subject's.
 * @property {number} port
 * @property {string} url `http://127.0.0.1:<port>`
 * @property {string} dir
 * @property {number} pid
 * @property {() => string} stderr What it has written there so far.
 * @property {() => import('./usage.mjs').Usage} usage Of its whole process tree, so far.
 * @property {(env: Record<string, string>, limitMs?: number) => Promise<string>} run Runs a program subject, and gives
 *   its output.
 * @property {() => Promise<void>} stop
 */

/**
 * @typedef {object} Context
 * @property {number} durationMs
 * @property {number[]} serverCpus
 * @property {number[]} clientCpus
 */

/** @typedef {Record<string, number>} Metrics */
/** @typedef {((server: Server, context: Context) => Promise<Metrics>) & { needs?: string[] }} Measure */

/**
 * @typedef {object} Row
 * @property {string} subject
 * @property {Metrics[]} samples
 * @property {string} [skipped]
 * @property {string} [failed]
 */

/**
 * @typedef {Pick<Case, 'title' | 'targets' | 'columns' | 'together'> & { name: string, cores: string, rows: Row[] }} CaseResult
 */

export {};
