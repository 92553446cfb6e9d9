// Tells the program from the launchers that start it, and from the steps that come before it.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

const RUNNERS = 'npm|npx|pnpm|pnpx|yarn|yarnpkg|corepack|tsx|nodemon';
/** Commands that run a program in another process. */
const LAUNCHER = new RegExp(
  `^(${RUNNERS}|cross-env|cross-env-shell|dotenv|dotenvx|env-cmd|concurrently|npm-run-all|run-s|run-p|ts-node-dev|` +
    'tsnd|node-dev|babel-node|nest|turbo|nx|lerna)(-cli|-[\\d.]+)?$',
);
/** Any other command is one if it is given such a word, as in `c8 node app.js`. */
const LAUNCHED = new RegExp(`^(node|${RUNNERS})( |$)`);
const INSTALLED = /\/(node_modules|bin|\.yarn|corepack)\//;
const PACKAGE = /^.*\/node_modules\/(?:@[^/]+\/)?([^/]+)/;
/** With these, Node runs no script in this process. */
const NO_SCRIPT = /^(-[epicvh]|-pe|--(eval|print|interactive|check|version|help|run|test|watch|watch-path))(=|$)/;

const SEPARATOR = /[;\n]| & /;

const nameOf = (word: string): string => basename(word).replace(/\.[cm]?[jt]sx?$/, '');

export const runsNoScript = (flags: string[], script: string | undefined): boolean =>
  script === undefined || flags.some((flag) => NO_SCRIPT.test(flag));

/** `script` is an absolute path. */
export function isLauncher(script: string, args: string[]): boolean {
  if (!INSTALLED.test(script)) return false;
  const names = [nameOf(script), PACKAGE.exec(script)?.[1] ?? ''];
  return names.some((name) => LAUNCHER.test(name)) || args.some((arg) => LAUNCHED.test(arg));
}

/** In a shell line, the commands before the last `&&` prepare for the program, and those after a `|` read its output. */
export function isOtherCommand(line: string, argv: string[]): boolean {
  const commands = line.split('&&').filter((command) => !/^\s*(echo|exit|true|rm)\b/.test(command));
  const [main, ...piped] = (commands.pop() ?? '').split(/(?<!\|)\|(?!\|)/);
  const steps = commands.map((command) => command.split(SEPARATOR).at(-1) as string);
  const readers = piped.map((command) => command.split(SEPARATOR)[0]);
  const isThis = (command: string): boolean => {
    const words = command.split(/[\s"';()]+/).map(nameOf);
    return argv.every((word) => words.includes(nameOf(word)));
  };
  return !isThis(main) && [...steps, ...readers].some(isThis);
}

/** Whether a package's script runs before or after another, as `prestart` does, and `preview` does not. */
export function isHook(name: string): boolean {
  const other = /^(?:pre|post)(.+)/.exec(name)?.[1];
  if (other === undefined) return false;
  try {
    const text = readFileSync(process.env.npm_package_json ?? 'package.json', 'utf8');
    return other === 'start' || other in (JSON.parse(text) as { scripts: object }).scripts;
  } catch {
    return false;
  }
}
