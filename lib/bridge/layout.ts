// The numbers of native/memory/queue/record.h and native/core/counters.h, by name.
import { nativePart } from './addon.js';

type Numbers<Name extends string> = Readonly<Record<Name, number>>;

type JobKind = 'Request' | 'Open' | 'Message' | 'End' | 'Close' | 'Task';
type NoticeKind = 'Data' | 'Abort' | 'Drain' | 'Retire' | 'Part' | 'Trailers' | 'Result';
type ReplyKind =
  'Reply' | 'Interim' | 'Write' | 'Offer' | 'Key' | 'File' | 'Want' | 'Finish' | 'Send' | 'Pause' | 'Forward' | 'Call';
type WebSocketKind = 'Frame' | 'Subscribe' | 'Switch';
type ListenerKind = 'Malformed' | 'Connected' | 'Disconnected' | 'Raw' | 'Watch' | 'Disconnect';
type InboundFlag = 'Ascii' | 'Deflated' | 'Upgrade' | 'Get' | 'Bare' | 'GuardOnly';
type RelayKind = 'Cancel' | 'Kept' | 'Refuse';
type BodyFault = 'ClientGone' | 'BadBody' | 'BodyTooLarge' | 'BodyTimeout';
type RingField = 'data' | 'head' | 'tail' | 'consumerAsleep' | 'producerWaiting';
type Sign = 'beat' | 'aliveAtMs' | 'loopMs' | 'threadId' | 'replaced';
type Status = 'status2xx' | 'status3xx' | 'status4xx' | 'status5xx';

export type Total =
  | Status
  | 'accepted'
  | 'requests'
  | 'refusals'
  | 'timeouts'
  | 'revoked'
  | 'completed'
  | 'stalls'
  | 'overruns'
  | 'cacheHits'
  | 'cacheMisses'
  | 'droppedLines';
export type Gauge =
  | 'bufferBytes'
  | 'cacheBytes'
  | 'queued'
  | 'inFlight'
  | 'waitMs'
  | 'serviceMs'
  | 'batch'
  | 'backlog'
  | 'offline'
  | 'connections'
  | 'blocks'
  | 'waited'
  | 'keepAliveMs'
  | Sign;
export type Histogram = 'replyTimes' | 'jobTimes';

interface Layout {
  kinds: Numbers<JobKind | RelayKind | NoticeKind | ReplyKind | WebSocketKind | ListenerKind>;
  flags: Numbers<
    | InboundFlag
    | 'Cancellable'
    | 'Started'
    | 'Starved'
    | 'Last'
    | 'Done'
    | 'WantDrain'
    | 'Fail'
    | 'Hangup'
    | 'Sized'
    | 'Lent'
    | 'Dated'
    | 'Phrased'
    | 'Partial'
    | 'Text'
  >;
  faults: Numbers<'None' | BodyFault | 'BadFrame' | 'FrameTooLarge' | 'Overloaded' | 'WorkerDied'>;
  cancels: Numbers<'Unstarted' | 'Signal' | 'Abort'>;
  claims: Numbers<'None' | 'Queued' | 'Started' | 'Held' | 'TakenBack'>;
  bodyTypes: Numbers<'None' | 'Text' | 'Binary' | 'Json'>;
  record: Numbers<'bytes' | 'size' | 'type' | 'slot' | 'generation' | 'fields'>;
  request: Numbers<'bytes' | 'headAt' | `${'certificate' | 'path' | 'target'}${'At' | 'End'}`>;
  channel: Numbers<'inbound' | 'outbound' | 'capacity' | 'maxPayloadBytes' | 'align' | 'wrapMark' | RingField>;
  peer: Numbers<'bytes' | 'port' | 'version' | 'secure'>;
  totals: Numbers<Total>;
  gauges: Numbers<Gauge>;
  histograms: Numbers<Histogram>;
  histogramBoundsUs: number[];
  countersPerBlock: number;
}

// A trip through JSON makes small integers of the addon's doubles, and plain fast objects of its groups.
export const layout = JSON.parse(JSON.stringify(nativePart<Layout>('layout'))) as Layout;

export const Kind = layout.kinds;
export const Flag = layout.flags;
export const Fault = layout.faults;
export const Cancel = layout.cancels;
export const BodyType = layout.bodyTypes;
