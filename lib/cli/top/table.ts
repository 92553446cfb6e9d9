// Text in columns, for a terminal of any width.
import { cutTo, plain } from '../words.js';

export interface Column<Row> {
  title: string;
  text(row: Row): string;
  /** Text stands left, and is cut to fit: at its end, or at its start, as a path is. Without this it is a number. */
  cut?: 'end' | 'start';
  /** In a narrow terminal, the columns with the highest go first. One without any stays. */
  drop?: number;
}

const GAP = '  ';
/** Rather than cut text shorter than this, a column is dropped. */
const LEAST_TEXT = 18;

/** The titles, and a line for each row. */
export function table<Row>(columns: Column<Row>[], rows: Row[], width: number): string[] {
  let shown = columns.map((column) => {
    const cells = [column.title, ...rows.map((row) => plain(column.text(row)))];
    return { ...column, cells, width: Math.max(...cells.map(({ length }) => length)) };
  });
  const needed = (longestText: number): number =>
    shown.reduce(
      (sum, each) => sum + GAP.length + Math.min(each.width, each.cut ? longestText : Infinity),
      -GAP.length,
    );
  for (const { drop } of shown.filter((each) => each.drop).sort((a, b) => Number(b.drop) - Number(a.drop))) {
    if (needed(LEAST_TEXT) > width) shown = shown.filter((each) => each.drop !== drop);
  }
  let longestText = Math.max(...shown.map((each) => each.width));
  while (longestText > 1 && needed(longestText) > width) longestText--;
  return ['', ...rows].map((_, line) =>
    shown
      .map(({ cells, cut, width: own }) => {
        const room = Math.min(own, longestText);
        return cut ? cutTo(room, cells[line], cut).padEnd(room) : cells[line].padStart(own);
      })
      .join(GAP)
      .trimEnd(),
  );
}
