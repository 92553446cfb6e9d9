import { program } from './copy-preload.js';
import { runEntry } from './entry.js';

process.nextTick(runEntry, program);
