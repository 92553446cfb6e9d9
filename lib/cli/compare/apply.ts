// The command that serves the app as its pick was measured.
import { host } from '../../bridge/host.js';
import { resolveSettings } from '../../supervisor/settings.js';
import type { Model } from '../../types/options.js';
import { showList } from './format.js';
import { refusedBy, type AppSubject, type ProgramSubject } from './launch.js';
import type { Recommendation } from './report.js';

/** It is no part of a `Report`, which holds no commands. */
export interface Application {
  /** The sentence that leads up to the command. */
  lead: string;
  command: string;
}

/** For a POSIX shell. zsh also expands a word that starts with `=`. */
const quote = (word: string): string =>
  /^(?!=)[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** So that it is not taken for an option. */
const asPath = (path: string): string => (path.startsWith('-') ? `./${path}` : path);

function defaultWorkers(subject: AppSubject | ProgramSubject, model: Model): number {
  if ('options' in subject) return resolveSettings({ app: subject.options.app, model }).plan.workers;
  return model === 'sped' && subject.flags.length === 0 ? 1 : host.usableCpuCount();
}

export function applicationOf(
  subject: AppSubject | ProgramSubject,
  { model, workers }: Pick<Recommendation, 'model' | 'workers'>,
): Application {
  const { config } = subject;
  // The file's number was not measured, so a flag has to beat it.
  const count = workers ?? (config?.options.workers === undefined ? null : defaultWorkers(subject, model));
  const flags = [
    ...(config ? ['--config', asPath(config.file)] : []),
    ...['--model', model],
    ...(count === null ? [] : ['--workers', String(count)]),
  ];
  const commandOf = (...words: string[]): string => ['npx', 'pentaloop', ...words].map(quote).join(' ');
  const lead = `To use ${model}, run:`;
  if ('script' in subject) return { lead, command: commandOf('run', ...flags, asPath(subject.name), ...subject.args) };

  const { source, options } = subject;
  const app = source === 'demo' ? ['--demo'] : source ? [asPath(source.path)] : [];
  const command = commandOf('serve', ...app, ...flags);
  // No flag can take an option back.
  const refused = config ? refusedBy(model, { ...config.options, app: options.app }) : [];
  if (refused.length === 0) return { lead, command };
  return {
    lead: `The model ${model} does not take ${showList(refused)}. Take that out of ${config?.file}, and run:`,
    command,
  };
}
