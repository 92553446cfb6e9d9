import { codedError } from './errors.js';

/** As `engines` in package.json. It is the first with `module.register`, which loading an app relies on. */
const OLDEST = { major: 20, minor: 6 };

/** npm only warns about `engines`, and an older Node would fail obscurely, or hang. */
export function checkNodeVersion(): void {
  const { node } = process.versions;
  const [major, minor] = node.split('.').map(Number);
  if (major > OLDEST.major || (major === OLDEST.major && minor >= OLDEST.minor)) return;
  const needed = `${OLDEST.major}.${OLDEST.minor}`;
  throw codedError('ERR_UNSUPPORTED_NODE', `This is Node ${node}, and pentaloop needs Node ${needed} or later`);
}
