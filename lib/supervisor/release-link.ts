// A deployment switches a link, such as `current`, to a new folder. A process that was started there stays in the old
// one, and only PWD remembers the link.
import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { mapTlsFiles } from '../runtime/tls/options.js';
import type { Settings } from './settings.js';

/** The working directory by the name that the shell knows it by. */
export class ReleaseLink {
  private entered: string | undefined;

  private constructor(
    readonly link: string,
    private readonly first: string,
  ) {}

  /** Makes the working directory the folder that the link leads to now. If `step` fails, it is the old one again. */
  async enterFor(step: () => Promise<void>): Promise<void> {
    const before = this.entered ?? this.first;
    process.chdir(this.link);
    const folder = process.cwd();
    try {
      await step();
      this.entered = folder;
    } catch (error) {
      // A deployment may have removed it.
      if (existsSync(before)) process.chdir(before);
      throw error;
    }
  }

  /** Undefined unless PWD leads to the working directory through a link. */
  static find(): ReleaseLink | undefined {
    const link = process.env.PWD;
    try {
      const folder = process.cwd();
      const leadsHere = link && isAbsolute(link) && link !== folder && realpathSync(link) === folder;
      return leadsHere ? new ReleaseLink(link, folder) : undefined;
    } catch {
      // PWD is only inherited, and may name anything.
      return undefined;
    }
  }

  /** The first settings, with the app and its certificates taken from where the link leads at this moment. */
  follow(settings: Settings): Settings {
    const folder = realpathSync(this.link);
    const move = (path: string): string =>
      path.startsWith(this.first + sep) ? join(folder, path.slice(this.first.length)) : path;
    const url = settings.url && pathToFileURL(move(fileURLToPath(settings.url))).href;
    return { ...settings, url, tls: mapTlsFiles(settings.tls, move) };
  }
}
