import { type ChannelEnd, type LocalPort, ports, type RemotePort } from '../bridge/engine.js';
import { Kind } from '../bridge/layout.js';
import { Executor } from '../runtime/executor.js';

/** Without a `channel`, the loop is the thread's own. `onRetire` hears that the loop has nothing more for it. */
export function joinLoop<Channel extends ChannelEnd | undefined>(
  counters: number,
  block: number,
  beats: Float64Array,
  channel: Channel,
  onRetire: () => unknown,
): { port: Channel extends ChannelEnd ? RemotePort : LocalPort; executor: Executor } {
  const drain = (): number => executor.drain();
  const port = channel ? ports.openRemote(drain, counters, block, channel) : ports.openLocal(drain, counters, block);
  const executor = new Executor(port, channel !== undefined, beats);
  executor.on(Kind.Retire, (record) => {
    record.release();
    onRetire();
    return true;
  });
  return { port: port as never, executor };
}
