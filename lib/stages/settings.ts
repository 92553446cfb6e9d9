import { checkMembers, invalidApp } from '../runtime/check-app.js';
import type { StageSettings } from '../runtime/messages.js';
import type { Stage } from '../types/app.js';
import { describe, isIntegerIn, isObject } from '../values.js';

const MAX_STAGES = 256;
const MAX_WORKERS = 1024;
const MAX_QUEUE = 1_000_000;

function settingsOf(name: string, stage: unknown): StageSettings {
  const where = `stages.${name}.`;
  const refuse = (member: string, rule: string, value: unknown): Error =>
    invalidApp(`The app's ${where}${member} must be ${rule}, not ${describe(value)}`);
  if (!isObject(stage) || typeof stage.handle !== 'function') {
    throw invalidApp(`The stage "${name}" must be an object with a handle function, not ${describe(stage)}`);
  }
  checkMembers(stage, where, ['handle'], ['workers', 'queue', 'targetP90Ms']);
  const { workers = {}, queue = 1024, targetP90Ms } = stage;
  const range = isObject(workers) ? workers : { min: workers, max: workers };
  checkMembers(range, `${where}workers.`, [], ['min', 'max']);
  const { min = 1, max } = range;
  if (!isIntegerIn(min, 1, MAX_WORKERS) || (max !== undefined && !isIntegerIn(max, min, MAX_WORKERS))) {
    throw refuse('workers', `a number or a range { min, max } from 1 to ${MAX_WORKERS}`, workers);
  }
  if (!isIntegerIn(queue, 1, MAX_QUEUE)) throw refuse('queue', `a whole number from 1 to ${MAX_QUEUE}`, queue);
  if (targetP90Ms !== undefined && !(typeof targetP90Ms === 'number' && targetP90Ms >= 1 && targetP90Ms <= 3_600_000)) {
    throw refuse('targetP90Ms', 'from 1 to 3600000', targetP90Ms);
  }
  return { min, max, sized: stage.workers !== undefined, queue, targetP90Ms: targetP90Ms ?? 0 };
}

export function stageSettings(stages: Record<string, Stage>): Record<string, StageSettings> {
  const entries = Object.entries(stages);
  if (entries.length > MAX_STAGES) throw invalidApp(`An app may have ${MAX_STAGES} stages, not ${entries.length}`);
  return Object.fromEntries(entries.map(([name, stage]) => [name, settingsOf(name, stage)]));
}
