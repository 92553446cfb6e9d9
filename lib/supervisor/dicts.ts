import { host } from '../bridge/host.js';
import {
  type AttachedDicts,
  attachDicts,
  checkDictOptions,
  checkEarlyEntries,
  dictsAmong,
  DICT_PREFIX,
} from '../io/shared-dict.js';
import { type Rule, rule, text } from '../rules.js';
import type { DictOptions } from '../types/io.js';
import type { ServeOptions } from '../types/options.js';
import { isObject } from '../values.js';

export const checkShared: Rule = (value, option) => {
  rule('an object such as { sessions: { sizeBytes } }', isObject)(value, option);
  for (const [name, options] of Object.entries(value as Record<string, DictOptions>)) {
    text(name, `${option}'s key`);
    checkEarlyEntries(name, checkDictOptions(`${option}.${name}`, options));
  }
};

/** Makes the dictionaries of the option `shared`, and adds their descriptors to `named`. */
export function openDicts(shared: ServeOptions['shared'], named: Record<string, number>): AttachedDicts {
  for (const [name, options] of Object.entries(shared ?? {})) {
    named[DICT_PREFIX + name] = host.createSharedMemory(options.sizeBytes);
  }
  const fds = dictsAmong(named);
  const attached = attachDicts(fds, 'supervisor', shared);
  return {
    recover: () => attached.recover(),
    detach(): void {
      attached.detach();
      Object.values(fds).forEach((fd) => host.close(fd));
    },
  };
}
