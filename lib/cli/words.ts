// Counts and names as the commands print them.
import { printable } from '../report.js';

export const plural = (count: number, noun: string, show: (count: number) => string = String): string =>
  `${show(count)} ${noun}${count === 1 ? '' : 's'}`;

/** A program's names and paths stay text, on one line. */
export const plain = (text: string): string => printable(text.replace(/[\t\n]/g, ' '));

export function cutTo(width: number, text: string, where: 'end' | 'start' = 'end'): string {
  const marks = [...text];
  if (marks.length <= width) return text;
  const kept = Math.max(0, width - 1);
  return where === 'end' ? `${marks.slice(0, kept).join('')}…` : `…${marks.slice(marks.length - kept).join('')}`;
}
