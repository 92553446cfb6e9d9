import type { Manifest, Start } from '../runtime/messages.js';
import { Member, type Site } from './member.js';

/** A worker that dies younger than this is replaced only after a pause, which doubles each time. */
const YOUNG_MS = 1000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1000;
/** While others serve, a worker that cannot start is tried again this often. */
const HOPELESS_PAUSE_MS = 5000;
/** Deaths in a row, young and without having had work, that make a crash loop. */
const STRIKES = 5;

/** A place for a worker. Its replacement takes the same one. */
interface Seat {
  workerId: number;
  member: Member | undefined;
  youngDeaths: number;
  strikes: number;
  timer: NodeJS.Timeout | undefined;
}

export interface PoolEvents {
  onRestart(workerId: number, stage: string | undefined, error: Error): void;
  onCrashLoop(error: Error): void;
  /** A worker has begun to serve, or has failed to. */
  onChange(): void;
}

/** The workers of one stage, for one version of the app. It keeps its seats filled. */
export class Pool {
  private readonly seats = new Map<number, Seat>();
  /** Set from `start` until `disband`. */
  private started: Start | undefined;

  constructor(
    private readonly site: Site,
    readonly stage: string | undefined,
    readonly max: number,
    private readonly events: PoolEvents,
  ) {}

  get size(): number {
    return this.seats.size;
  }

  /** Workers that are on their way, and are not known to fail. */
  get coming(): number {
    return [...this.seats.values()].filter(({ member, strikes }) => member?.state !== 'serving' && strikes === 0)
      .length;
  }

  get serving(): Member[] {
    return this.members().filter(({ state }) => state === 'serving');
  }

  /** Loads the app in the first workers. Resolves with what the first of them found. */
  async load(count: number): Promise<Manifest> {
    while (this.seats.size < count) this.seat(this.addSeat());
    return (await Promise.all(this.members().map((member) => member.ready)))[0];
  }

  async start(start: Start): Promise<void> {
    this.started = start;
    await Promise.all([...this.seats.values()].map((seat) => this.serve(seat, start)));
  }

  grow(): void {
    if (this.started && this.seats.size < this.max) void this.refill(this.addSeat());
  }

  shrink(member: Member): void {
    this.seats.delete(member.context.workerId);
    this.dismiss(member);
  }

  /** Stops replacing workers. */
  disband(): void {
    this.started = undefined;
    for (const { timer } of this.seats.values()) clearTimeout(timer);
  }

  /** Lets the workers of a disbanded pool finish their work. Resolves once they have ended. */
  async leave(): Promise<void> {
    const members = this.members();
    for (const member of members) this.dismiss(member);
    await Promise.all(members.map((member) => member.ended));
  }

  private dismiss(member: Member): void {
    member.leave(false, this.site.settings.timeouts.graceMs);
  }

  private members(): Member[] {
    return [...this.seats.values()].flatMap(({ member }) => member ?? []);
  }

  private addSeat(): Seat {
    let workerId = 0;
    while (this.seats.has(workerId)) workerId++;
    const seat = { workerId, member: undefined, youngDeaths: 0, strikes: 0, timer: undefined };
    this.seats.set(workerId, seat);
    return seat;
  }

  private seat(seat: Seat): Member {
    const { model, options } = this.site.settings;
    const context = { workerId: seat.workerId, workerCount: this.max, model, stage: this.stage, data: options.data };
    return (seat.member = new Member(this.site, context));
  }

  private async serve(seat: Seat, start: Start): Promise<void> {
    const member = seat.member as Member;
    member.onLoss = (error) => this.onLoss(seat, member, error);
    await member.start(start);
  }

  private async refill(seat: Seat): Promise<void> {
    try {
      await this.seat(seat).ready;
      if (this.started) await this.serve(seat, this.started);
    } catch (error) {
      seat.member?.terminate();
      this.replace(seat, error as Error, true, true);
    }
    this.events.onChange();
  }

  private onLoss(seat: Seat, member: Member, error: Error): void {
    const young = performance.now() - member.startedAt < YOUNG_MS;
    // A request that crashes its worker must not be a way to stop the server.
    const fruitless = young && !member.hasHadWork;
    this.dismiss(member);
    this.replace(seat, error, young, fruitless);
  }

  private replace(seat: Seat, error: Error, young: boolean, fruitless: boolean): void {
    seat.member = undefined;
    if (!this.started) return;
    seat.youngDeaths = young ? seat.youngDeaths + 1 : 0;
    seat.strikes = fruitless ? seat.strikes + 1 : 0;
    const hopeless = seat.strikes >= STRIKES;
    const isHealthy = (member: Member): boolean => member.hasHadWork || performance.now() - member.startedAt > YOUNG_MS;
    if (hopeless && !this.serving.some(isHealthy)) return this.events.onCrashLoop(error);
    const pauseMs = seat.youngDeaths < 2 ? 0 : Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (seat.youngDeaths - 2));
    seat.timer = setTimeout(() => void this.refill(seat), hopeless ? HOPELESS_PAUSE_MS : pauseMs);
    this.events.onRestart(seat.workerId, this.stage, error);
  }
}
