// A profile as a tree of calls with the routes at its root, for the flame graph and for the files of Chrome's tools.
import type { HeapProfiler, Profiler, Runtime } from 'node:inspector';
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Fn, Profile, Stack } from './profile.js';

export interface CallNode {
  id: number;
  /** A string for a row, such as a route. */
  key: Fn | string;
  self: number;
  children: Map<CallNode['key'], CallNode>;
}

/** `nodes` begins with the root, and `leaves` has one for each stack. */
export function treeOf(stacks: Stack[]): { nodes: CallNode[]; leaves: CallNode[] } {
  const nodes: CallNode[] = [];
  const add = (key: CallNode['key']): CallNode =>
    nodes[nodes.push({ id: nodes.length + 1, key, self: 0, children: new Map() }) - 1];
  const childOf = (parent: CallNode, key: CallNode['key']): CallNode => {
    const child = parent.children.get(key) ?? add(key);
    parent.children.set(key, child);
    return child;
  };
  const root = add('(root)');
  const leaves = stacks.map(({ row, frames, weight }) => {
    const leaf = frames.reduce(childOf, childOf(root, row));
    leaf.self += weight;
    return leaf;
  });
  return { nodes, leaves };
}

function callFrameOf({ key }: CallNode): Runtime.CallFrame {
  const { name, file, line, column } = typeof key === 'string' ? { name: key, file: '', line: 0, column: 0 } : key;
  const url = isAbsolute(file) ? pathToFileURL(file).href : file;
  return { functionName: name, scriptId: '0', url, lineNumber: line - 1, columnNumber: column - 1 };
}

/** The threads come one after another, and without their idle time. */
function cpuProfileOf(stacks: Stack[]): Profiler.Profile {
  const { nodes, leaves } = treeOf(stacks);
  const lengthsUs = stacks.map(({ weight }) => Math.round(weight * 1000));
  return {
    nodes: nodes.map((node) => ({
      id: node.id,
      callFrame: callFrameOf(node),
      children: Array.from(node.children.values(), ({ id }) => id),
    })),
    startTime: 0,
    endTime: lengthsUs.reduce((sum, length) => sum + length, 0),
    // A sample lasts until the next, so one more has to end the last.
    samples: [...leaves, ...leaves.slice(-1)].map(({ id }) => id),
    timeDeltas: leaves.length > 0 ? [0, ...lengthsUs] : [],
  };
}

function heapProfileOf(stacks: Stack[]): HeapProfiler.SamplingHeapProfile & { samples: [] } {
  const convert = (node: CallNode): HeapProfiler.SamplingHeapProfileNode & { id: number } => ({
    id: node.id,
    callFrame: callFrameOf(node),
    selfSize: node.self,
    children: Array.from(node.children.values(), convert),
  });
  return { head: convert(treeOf(stacks).nodes[0]), samples: [] };
}

/** The text of a .cpuprofile or of a .heapprofile. */
export const toV8Profile = ({ unit, stacks }: Profile): string =>
  JSON.stringify(unit === 'ms' ? cpuProfileOf(stacks) : heapProfileOf(stacks));
