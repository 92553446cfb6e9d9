// Steps into the calls of Node's functions, and tells who has made one.
import { join, sep } from 'node:path';
import { callSites } from '../../call-sites.js';
import { type Frame, isOfApp } from '../../monitoring/frames.js';

export type Callable = (...args: unknown[]) => unknown;

export interface Caller extends Frame {
  /** It awaits the frame before it. */
  isAsync: boolean;
  isModuleBody: boolean;
}

/** The wrappers that stand between a caller and Node's function. */
const WRAPPERS = [__dirname + sep, join(__dirname, '..', '..', 'monitoring', 'checkpoints.js')];
const PACKAGE = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/;

export const packageOf = (file: string): string | undefined => PACKAGE.exec(file)?.[1];

/** A proxy keeps the function's name and members, such as those that util.promisify() looks for. */
export function intercept(
  owner: object,
  name: string,
  instead: (call: Callable, args: unknown[], self: unknown) => unknown,
): void {
  const members = owner as Record<string, Callable>;
  members[name] = new Proxy(members[name], {
    apply: (original, self, args) => instead((...given) => Reflect.apply(original, self, given), args, self),
  });
}

/** The innermost first. A frame's name is the place where its function begins. */
export function callers(most = 30): Caller[] {
  return callSites(most).flatMap((site) => {
    const file = site.getFileName()?.replace(/^file:\/\/(.*)/, (_url, path: string) => decodeURIComponent(path));
    if (!file || WRAPPERS.some((wrapper) => file.startsWith(wrapper))) return [];
    const name = `${file}:${site.getEnclosingLineNumber()}:${site.getEnclosingColumnNumber()}`;
    const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
    const isModuleBody = name.endsWith(':1:1') && !site.getFunctionName();
    return { name, file, line, column, mapped: false, isAsync: site.isAsync(), isModuleBody };
  });
}

/** The same in every copy. It has all the frames, since one `sleep()` may serve both the start and a job. */
export const siteOf = (frames: Frame[]): string =>
  frames
    .filter(isOfApp)
    .map(({ file, line, column }) => `${file}:${line}:${column}`)
    .join();

/** Whether `later` is a further round of the loop or the recursion that `first` began. It has lost the outer callers. */
export function isNextRound(first: Caller[], later: Caller[]): boolean {
  const [before, now] = [first, later].map((frames) =>
    frames.filter((frame, at) => isOfApp(frame) && frames.findIndex(({ name }) => name === frame.name) === at),
  );
  return now.every(
    ({ name, line, column, isAsync }, at) =>
      before[at]?.name === name && before[at].line === line && (isAsync || before[at].column === column),
  );
}
