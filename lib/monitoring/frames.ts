// A stalled worker's stack, in terms of the user's own files.
import { promises } from 'node:fs';
import { findSourceMap, SourceMap, type SourceMapPayload } from 'node:module';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

export interface Frame {
  name: string;
  /** A path, a URL, or empty for a built-in function. */
  file: string;
  /** These two count from 1. */
  line: number;
  column: number;
  mapped: boolean;
  /** It is not on the stack, but awaits what is. */
  awaits?: boolean;
}

/** Whose a stall is, and what its cure has to mind. */
export interface Finding {
  route: string | undefined;
  /** The program's variables that the work uses, and that have changed since the start. */
  variables: string[];
  /** The route carries quick requests too, which would move with the slow ones. */
  shared: boolean;
}

/** With the frames, if the sample could not map them. */
export type LateFinding = Finding & { frames?: Frame[] };

/** Where a thread is just now. */
export type Whereabouts = Pick<Sample, 'route' | 'frames'>;

export interface Sample extends Finding {
  frames: Frame[];
  /** The route may yet show, once the stall has ended. */
  isLate: boolean;
  /** It could run no regular expression, and another may say more of whose the stall is. */
  isPartial?: boolean;
}

const OWN_FOLDER = join(__dirname, '..', sep);
const DEMO_FOLDER = join(OWN_FOLDER, 'cli', sep);
const MAX_CACHED_MAPS = 256;

/** Servers that share the calling thread differ in the descriptor of their counters. */
export const probeKey = (counters: number): string => `pentaloop.probe.${counters}`;

export const pathOf = (file: string): string => (file.startsWith('file:///') ? fileURLToPath(file) : file);

export function mapFrame(frame: Frame, map: SourceMap): Frame {
  const entry = map.findEntry(frame.line - 1, frame.column - 1);
  if (!('originalSource' in entry) || !entry.originalSource) return frame;
  const { originalSource: file, originalLine, originalColumn } = entry;
  return { name: frame.name, file, line: originalLine + 1, column: originalColumn + 1, mapped: true };
}

/** The maps of a TypeScript app exist only in the thread that compiled it. */
export function mapIfLoaded(frame: Frame): Frame {
  const map = frame.file === '' ? undefined : findSourceMap(frame.file);
  return map ? mapFrame(frame, map) : frame;
}

async function readMap(path: string): Promise<SourceMap | undefined> {
  const link = [...(await promises.readFile(path, 'utf8')).matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
  if (link === undefined) return undefined;
  const inline = /^data:[^,]*;base64,/.exec(link);
  const url = inline ? pathToFileURL(path) : new URL(link, pathToFileURL(path));
  // readFile takes no other URLs than those of files.
  const text = inline
    ? Buffer.from(link.slice(inline[0].length), 'base64').toString()
    : await promises.readFile(url, 'utf8');
  const payload = JSON.parse(text) as SourceMapPayload;
  const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
  return new SourceMap({ ...payload, sources: payload.sources.map((source) => new URL(root + source, url).href) });
}

/** The maps of files that were compiled ahead of time, which Node reads only under --enable-source-maps. */
export class SourceMaps {
  private readonly maps = new Map<string, Promise<SourceMap | undefined>>();

  /** The frames' files come back as paths. */
  apply(frames: Frame[]): Promise<Frame[]> {
    return Promise.all(
      frames.map(async (frame) => {
        const path = pathOf(frame.file);
        const map = frame.mapped || !isAbsolute(path) || isOwn(path) ? undefined : await this.of(path);
        const original = map ? mapFrame(frame, map) : frame;
        return { ...original, file: pathOf(original.file) };
      }),
    );
  }

  private of(path: string): Promise<SourceMap | undefined> {
    if (this.maps.size >= MAX_CACHED_MAPS) this.maps.clear();
    // With a map that is missing or broken, the compiled file's line is still worth having.
    const map = this.maps.get(path) ?? readMap(path).catch(() => undefined);
    this.maps.set(path, map);
    return map;
  }
}

export function isOwn(path: string): boolean {
  return path.startsWith(OWN_FOLDER) && !path.startsWith(DEMO_FOLDER);
}

export const isOfApp = ({ file }: Pick<Frame, 'file'>): boolean =>
  file !== '' && !file.startsWith('node:') && !isOwn(file);

let home = '';

/** A program may itself be an installed package. */
export function setEntry(path: string): void {
  home = /^.*\/node_modules\/(@[^/]+\/)?[^/]+\//.exec(path)?.[0] ?? '';
}

/** Whether a path or a URL is one of the program's own files, and not a package's. */
export function isOfProgram({ file }: Pick<Frame, 'file'>): boolean {
  const path = pathOf(file);
  return isOfApp({ file: path }) && !path.slice(path.startsWith(home) ? home.length : 0).includes(`node_modules${sep}`);
}

const placeOf = ({ file, line, column }: Frame): string =>
  line > 0 ? `${file}:${line}:${column}` : file || '<anonymous>';

/** The innermost line that the user wrote, or failing that, a dependency's. */
export function locationOf(frames: Frame[]): string | undefined {
  const ofApp = frames.filter(isOfApp);
  const frame = ofApp.find(({ file }) => !file.includes(`${sep}node_modules${sep}`)) ?? ofApp.at(0);
  return frame && placeOf(frame);
}

/** In the form of an error's stack. How the runtime got to the app is left out. */
export function stackOf(frames: Frame[]): string {
  return frames
    .slice(0, frames.findLastIndex(isOfApp) + 1 || frames.length)
    .map((frame) => `    at ${frame.name ? `${frame.name} (${placeOf(frame)})` : placeOf(frame)}`)
    .join('\n');
}
