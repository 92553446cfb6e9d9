import type { Model } from '../../types/options.js';
import { amped } from './amped.js';
import { auto } from './auto.js';
import { mp } from './mp.js';
import type { Planner } from './plan.js';
import { seda } from './seda.js';
import { sped } from './sped.js';
import { symped } from './symped.js';

export const planners: Record<Model, Planner> = { mp, sped, symped, amped, seda, auto };
export const MODELS = Object.keys(planners) as Model[];
