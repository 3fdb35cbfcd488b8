import { type Clock, systemClock, Timer } from './clock.ts';
import { VoxpinError } from './errors.ts';
import { QueueCheck } from './queue-check.ts';

const PING_MS = 2000;
/** While answers prove nothing. It is out of step with the usual lengths of a frame. */
const DOUBTING_PING_MS = 70;
/** Under the 8 s after which the stand-in tells an agent that its command has failed. */
export const STALE_MS = 7500;
/** Nothing that either side sends can wait longer than this on a connection that is still in use. */
export const STALL_MS = 10_000;

/** Whether a message may by now have been on its way for over `STALE_MS`. */
export type Staleness = () => boolean;

export function staleError(what: string): VoxpinError {
  return new VoxpinError('stale', `did not act on ${what} that was held up on the way for too long`);
}

interface Ping {
  readonly sentAt: number;
  readonly staleness: Staleness;
  readonly receivedBefore: number;
}

interface HeartbeatListener {
  /** Sends a ping, which must lead to a call of `pinged`. */
  ping(): void;
  stalled(cause: Error): void;
}

/**
 * Bounds how long a connection's messages were on their way, with no clock but our own. A connection keeps its order,
 * so whatever follows the answer to a ping was written after that ping left.
 *
 * Sockets stall in real time, so by default this uses no scenario's clock.
 */
export class Heartbeat {
  readonly #listener: HeartbeatListener;
  readonly #clock: Clock;
  readonly #timer: Timer;
  readonly #queue = new QueueCheck();
  readonly #unanswered: Ping[] = [];
  /** When the latest ping that has been answered was sent. */
  #confirmedAt: number;
  #staleness: Staleness;
  #doubting = false;

  constructor(listener: HeartbeatListener, clock: Clock = systemClock) {
    this.#listener = listener;
    this.#clock = clock;
    this.#timer = new Timer(clock);
    this.#confirmedAt = clock.now();
    this.#staleness = this.#stalenessFromNow();
    this.#beatAt(this.#confirmedAt + PING_MS);
  }

  /** That of a message which arrives now. */
  get staleness(): Staleness {
    return this.#staleness;
  }

  /** Call for every ping that leaves, whoever sent it. */
  pinged(): void {
    const sentAt = this.#clock.now();
    this.#unanswered.push({ sentAt, staleness: this.#stalenessFromNow(), receivedBefore: this.#queue.count });
  }

  /** Call for each message that counts against the sender's limit of unacknowledged messages. */
  received(): void {
    this.#queue.received();
  }

  answered(): void {
    const ping = this.#unanswered.shift();
    if (!ping || !this.check()) return;
    const noQueue = this.#queue.provesEmpty(ping.receivedBefore);
    this.#confirmedAt = ping.sentAt;
    if (noQueue) this.#staleness = ping.staleness;
    if (noQueue || !this.#doubting) this.#beatAt(ping.sentAt + (noQueue ? PING_MS : DOUBTING_PING_MS));
    this.#doubting = !noQueue;
  }

  /** False, after telling the listener, if the connection has stalled. A process that was frozen may read before its timers run. */
  check(): boolean {
    if (this.#clock.now() - this.#confirmedAt < STALL_MS) return true;
    this.stop();
    this.#listener.stalled(new Error(`no ping was answered for ${STALL_MS / 1000} s`));
    return false;
  }

  stop(): void {
    this.#timer.clear();
    this.#unanswered.length = 0;
  }

  #beat(): void {
    if (!this.check()) return;
    this.#beatAt(this.#doubting ? this.#clock.now() + DOUBTING_PING_MS : this.#confirmedAt + STALL_MS);
    this.#listener.ping();
  }

  #beatAt(at: number): void {
    this.#timer.set(at - this.#clock.now(), () => this.#beat());
  }

  /** The wall clock counts too, since it alone goes on while the machine is suspended. */
  #stalenessFromNow(): Staleness {
    const [clock, at, date] = [this.#clock, this.#clock.now(), Date.now()];
    return () => Math.max(clock.now() - at, Date.now() - date) > STALE_MS;
  }
}
