// A report for the terminal.
import { outlineOf, type Table } from './outline.js';
import type { Report } from './report.js';

function layOut({ title, head, rows, notes }: Table): string {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)));
  const pad = (cell: string, column: number): string => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column]);
  return [title, ...[head, ...rows].map((row) => row.map(pad).join('  ').trimEnd()), ...notes].join('\n');
}

export function toText(report: Report): string {
  const { setting, tables, failures, verdict, reasons } = outlineOf(report);
  return `${[setting, ...tables.map(layOut), ...failures, [verdict, ...reasons].join('\n')].join('\n\n')}\n`;
}
