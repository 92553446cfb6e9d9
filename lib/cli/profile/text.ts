// A profile for the terminal.
import { cutTo, plain, plural } from '../words.js';
import { type Fn, GARBAGE, type Profile } from './profile.js';
import {
  costsOf,
  headlineOf,
  isRoute,
  notesOf,
  placeOf,
  type Row,
  rowsOf,
  showAmount,
  showShare,
  weightOf,
} from './summary.js';

const MOST_ROUTES = 12;
const MOST_FUNCTIONS = 5;
/** A function is shown from this share of the whole on, or if it is the first of its route. */
const SMALLEST_SHARE = 0.005;
const LONGEST_NAME = 40;

const nameOf = ({ name }: Fn): string => plain(cutTo(LONGEST_NAME, name));

export function toText(profile: Profile): string {
  const total = weightOf(profile.stacks);
  const figures = (weight: number): string =>
    `${showShare(weight / total).padStart(6)} ${showAmount(weight, profile.unit).padStart(9)}`;
  const linesOf = (row: Row): string[] => {
    const costs = (row.name === GARBAGE ? [] : costsOf(row))
      .filter(({ self }, at) => at === 0 || self >= SMALLEST_SHARE * total)
      .slice(0, MOST_FUNCTIONS);
    const width = Math.max(...costs.map(({ fn }) => nameOf(fn).length));
    const functions = costs.map(({ fn, self, caller }) => {
      const from = caller ? `from ${nameOf(caller)}, ${placeOf(caller)}` : '';
      const place = plain([placeOf(fn), from].filter(Boolean).join('  '));
      return `${figures(self)}      ${nameOf(fn).padEnd(width)}  ${place}`.trimEnd();
    });
    return [`${figures(row.weight)}  ${plain(row.name)}`, ...functions];
  };
  const rows = rowsOf(profile);
  const routes = rows.filter(isRoute);
  const rest = routes.splice(MOST_ROUTES);
  const more = `${figures(weightOf(rest.flatMap(({ stacks }) => stacks)))}  ${plural(rest.length, 'more route')}`;
  const paragraphs = [
    [headlineOf(profile)],
    ...routes.map(linesOf),
    rest.length > 0 ? [more] : [],
    ...rows.filter((row) => !isRoute(row)).map(linesOf),
    profile.unit === 'ms' ? [`Idle for ${showShare(profile.idle)} of the time, which the shares leave out.`] : [],
    notesOf(profile).map(plain),
  ];
  return `${paragraphs.flatMap((lines) => lines.join('\n') || []).join('\n\n')}\n`;
}
