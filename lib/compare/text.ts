// A report for the terminal.
import type { Application } from './apply.js';
import { outlineOf, type Table } from './outline.js';
import type { Report } from './report.js';

function layOut({ title, head, rows, notes }: Table): string {
  const lines = [
    ['model', ...head],
    ...rows.map(({ entrant, path, cells }) => [path ? `  ${path}` : entrant, ...cells]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line.at(column)?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column]);
  return [title, ...lines.map((line) => line.map(pad).join('  ')), ...notes].join('\n');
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
