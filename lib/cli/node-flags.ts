// Node's own flags, among the options of `run`.

/** Those whose value may be the next word. V8's flags always have an `=`. */
const WITH_VALUE = new RegExp(
  '^(-[rCep]|--(require|import|(experimental-)?loader|conditions|title|eval|print|run|env-file-if-exists|' +
    'unhandled-rejections|dns-result-order|disable-warning|max-http-header-size|input-type|openssl-config|' +
    'tls-cipher-list|redirect-warnings|allow-fs-(read|write)|heapsnapshot-near-heap-limit|' +
    '[\\w-]+-(file|dir|directory|path|name|port|signal|interval)))$',
);
/** Those that NODE_OPTIONS cannot carry, and that Node therefore does not list. */
const UNLISTED = /^--(env-file|expose[-_]|stack[-_]size|prof$|cpu-prof-|heap-prof|trace[-_]|harmony|optimize[-_]for)/;

export const isNodeFlag = (word: string): boolean =>
  UNLISTED.test(word) || process.allowedNodeEnvironmentFlags.has(word);

/** How many words the flag has. */
export const flagLength = (word: string): number => (WITH_VALUE.test(word) ? 2 : 1);
