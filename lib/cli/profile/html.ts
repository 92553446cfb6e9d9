// A profile as one page that loads nothing else.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { printable } from '../../report.js';
import { escapeHtml } from '../page.js';
import { SCRIPT } from './page-script.js';
import { STYLE } from './page-style.js';
import type { Profile } from './profile.js';
import { headlineOf, notesOf, placeOf, rowsOf, showShare } from './summary.js';
import { type CallNode, treeOf } from './tree.js';

interface PageData {
  unit: Profile['unit'];
  /** A row's origin is `route`. */
  functions: [name: string, place: string, origin: string][];
  /** One tree for each row. */
  rows: PageNode[];
}
type PageNode = [fn: number, self: number, ...children: PageNode[]];

/** What d3-flame-graph needs of d3, each with what that needs. A dependency comes before its user. */
function librariesOf(user: string, found = new Set<string>()): Set<string> {
  const { dependencies = {} } = JSON.parse(readFileSync(join(user, 'package.json'), 'utf8')) as {
    dependencies?: object;
  };
  for (const name of Object.keys(dependencies).filter((each) => each.startsWith('d3-'))) {
    const folder = join(createRequire(join(user, 'package.json')).resolve(name), '../..');
    librariesOf(folder, found).add(join(folder, `dist/${name}.min.js`));
  }
  return found;
}

function flameGraphLibrary(): string {
  const dist = dirname(require.resolve('d3-flame-graph'));
  const [d3, own] = [[...librariesOf(dirname(dist))], join(dist, 'd3-flamegraph.umd.min.js')];
  const notice = '// d3-flame-graph, by Martin Spier, under the Apache License 2.0';
  return [...d3.map((file) => readFileSync(file, 'utf8')), notice, readFileSync(own, 'utf8')].join('\n');
}

function dataOf(profile: Profile): PageData {
  const numbers = new Map<CallNode['key'], number>();
  const convert = ({ key, self, children }: CallNode): PageNode => {
    const fn = numbers.get(key) ?? numbers.size;
    numbers.set(key, fn);
    return [fn, Number(self.toFixed(2)), ...Array.from(children.values(), convert)];
  };
  const { children } = treeOf(rowsOf(profile).flatMap(({ stacks }) => stacks)).nodes[0];
  const rows = Array.from(children.values(), convert);
  const functions = Array.from(numbers.keys(), (key): PageData['functions'][number] =>
    typeof key === 'string'
      ? [printable(key), '', 'route']
      : [printable(key.name), printable(placeOf(key)), key.origin],
  );
  return { unit: profile.unit, functions, rows };
}

export function toHtml(profile: Profile): string {
  const title = `${profile.unit === 'ms' ? 'CPU' : 'Memory'} by route`;
  const idle = profile.unit === 'ms' ? [`Idle for ${showShare(profile.idle)} of the time.`] : [];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>pentaloop profile ${profile.pid}: ${title}</title>
<style>${STYLE}</style>
<main>
<h1>${title}</h1>
<p class="quiet">${escapeHtml(printable([headlineOf(profile), ...idle, ...notesOf(profile)].join(' ')))}</p>
<noscript><p>The graphs and the table need JavaScript.</p></noscript>
<fieldset id="routes"><legend class="unseen">Route</legend></fieldset>
<div class="tools">
<input id="search" type="search" aria-label="Search for a function or a file" placeholder="Search for a function or a file">
<label><input id="own" type="checkbox"> Only the program's code</label>
<button id="reset" type="button">Zoom out</button>
<span id="found" role="status"></span>
</div>
<div id="graph" tabindex="0" role="application" aria-label="Flame graph" aria-describedby="keys"></div>
<p id="details" aria-live="polite"></p>
<p class="quiet key"><span class="program">The program</span> <span class="library">Libraries</span> <span class="runtime">Node and pentaloop</span></p>
<p id="keys" class="quiet">Each bar calls those below it. Click one to zoom in, or move with the arrow keys and press Enter. Escape zooms out.</p>
<table>
<caption></caption>
<thead><tr><th scope="col">Function</th><th scope="col"><button type="button" data-by="self">In itself</button></th><th scope="col"><button type="button" data-by="total">With its calls</button></th></tr></thead>
<tbody></tbody>
</table>
<button id="more" type="button"></button>
</main>
<script id="data" type="application/json">${JSON.stringify(dataOf(profile)).replaceAll('<', '\\u003c')}</script>
<script>${flameGraphLibrary()}</script>
<script>${SCRIPT}</script>
</html>
`;
}
