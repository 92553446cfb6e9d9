import { Presets, SingleBar } from 'cli-progress';

export interface Progress {
  start(steps: number): void;
  /** A step begins. */
  step(what: string): void;
  skip(): void;
  stop(): void;
}

/** A bar on a terminal, and a line for each step anywhere else. */
export function progressOn(stream: NodeJS.WriteStream): Progress {
  let [steps, begun] = [0, 0];
  const options = { stream, format: '{bar} {percentage}%  {what}', barsize: 20, clearOnComplete: true };
  const bar = stream.isTTY ? new SingleBar(options, Presets.shades_classic) : undefined;
  return {
    start(total) {
      steps = total;
      bar?.start(total, 0, { what: '' });
    },
    step(what) {
      if (bar) bar.update(begun++, { what });
      else stream.write(`[${++begun}/${steps}] ${what}\n`);
    },
    skip: () => void begun++,
    stop: () => bar?.stop(),
  };
}
