// A report for the terminal.
import type { Application } from './apply.js';
import { outlineOf, type Row, type Table } from './outline.js';
import type { Report } from './report.js';

/** A longer name gets a line of its own, or every row would wrap in a terminal. */
const NAME_WIDTH = 24;

function linesOf({ entrant, path, cells }: Row): { above: string; cells: string[] } {
  const name = path ? `  ${path}` : entrant;
  return name.length > NAME_WIDTH
    ? { above: `${name}\n`, cells: ['', ...cells] }
    : { above: '', cells: [name, ...cells] };
}

function layOut({ title, head, rows, notes }: Table): string {
  const lines = [{ entrant: 'model', cells: head }, ...rows].map(linesOf);
  const widths = lines[0].cells.map((_, column) =>
    Math.max(...lines.map(({ cells }) => cells.at(column)?.length ?? 0)),
  );
  const pad = (cell: string, column: number): string => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column]);
  return [title, ...lines.map(({ above, cells }) => above + cells.map(pad).join('  ')), ...notes].join('\n');
}

export function toText(report: Report, application?: Application): string {
  const { setting, key, tables, failures, verdict, reasons } = outlineOf(report);
  const paragraphs = [
    [setting, ...key].join('\n'),
    ...tables.map(layOut),
    ...failures,
    [verdict, ...reasons].join('\n'),
    ...(application ? [`${application.lead}\n  ${application.command}`] : []),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
