import { rms } from '../audio/pcm.ts';
import type { Device } from '../bridge/device.ts';
import type { WireFrame } from '../conversation/channel.ts';
import { type Clock, Timer } from '../core/clock.ts';
import { Emitter } from '../core/emitter.ts';
import type { Events, VoxpinEvent } from '../core/events.ts';
import { shorten } from '../core/shorten.ts';
import { type Hide, withoutSecrets } from '../rig/recording/redact.ts';
import { KEPT_MESSAGES, KEPT_TEXT, KEPT_TURNS, latestMessages } from './kept.ts';
import type { Exchange, Readings, Update, WireRow } from './messages.ts';
import { Transcript } from './transcript.ts';

/** Longer text in an event is cut, so that what is kept has a bound in bytes too. */
const MAX_TEXT = 4000;
const LEVEL_MS = 50;
/** After an update has left, the next waits this long, so that a flood is sent in batches. */
const BATCH_MS = 8;

interface Batch {
  readonly readings: Partial<Readings>;
  readonly exchanges: Map<string, Exchange>;
  /** How many of the latest messages are new. */
  messages: number;
}

/** A copy, since a slice would keep the whole text alive. */
function cut(text: string): string {
  return text.length > MAX_TEXT ? structuredClone(shorten(text, MAX_TEXT)) : text;
}

/** The recent past and the present of a device, fit to be shown: bounded, without secrets, and sent on in batches. */
export class Journal {
  readonly updates = new Emitter<Update>();
  readonly #clock: Clock;
  readonly #hide: Hide;
  readonly #batch: Timer;
  readonly #transcript = new Transcript();
  /** With their secrets, which are hidden only once somebody looks. */
  #wire: WireRow[] = [];
  #wireLength = 0;
  readonly #readings: Readings = {
    state: 'offline',
    mqttVersion: '',
    cut: false,
    muted: false,
    level: 0,
    values: {},
    levels: {},
  };
  #pending: Batch | undefined;
  #levelAt = 0;

  constructor(clock: Clock, hide: Hide) {
    this.#clock = clock;
    this.#hide = hide;
    this.#batch = new Timer(clock);
  }

  /** Call it before the device starts. `events` carries the device's, and the offline loop's if there is one. */
  follow(device: Device, events: Events): void {
    events.on((event) => {
      this.#measure(event, device);
      this.#transcribe(event, device);
    });
    device.wire.on((message) => this.#message(message));
    device.input.on((samples) => {
      if (!this.updates.observed || this.#clock.now() < this.#levelAt + LEVEL_MS) return;
      this.#levelAt = this.#clock.now();
      this.read({ level: rms(samples) });
    });
  }

  read(changes: Partial<Readings>): void {
    for (const readings of [this.#readings, this.#next()?.readings]) {
      if (!readings) continue;
      const values = Object.assign(readings.values ?? {}, changes.values);
      const levels = Object.assign(readings.levels ?? {}, changes.levels);
      Object.assign(readings, changes, { values, levels });
    }
  }

  /** Everything so far. What was waiting to be sent is sent first, so that a new tab gets nothing twice. */
  snapshot(): Update {
    this.flush();
    return { readings: this.#readings, exchanges: this.#transcript.all, wire: this.#rows(KEPT_MESSAGES) };
  }

  /** Sends what is waiting. */
  flush(): void {
    const batch = this.#pending;
    if (!batch) return;
    this.#pending = undefined;
    this.#batch.set(BATCH_MS, () => this.flush());
    const exchanges = [...batch.exchanges.values()].slice(-KEPT_TURNS);
    this.updates.emit({ readings: batch.readings, exchanges, wire: this.#rows(batch.messages) });
  }

  stop(): void {
    this.flush();
    this.#batch.clear();
  }

  #measure(event: VoxpinEvent, device: Device): void {
    const { type } = event;
    if (type === 'pin') this.read({ levels: { [event.name]: event.level } });
    else if (type === 'actuator' || type === 'input' || type === 'reading')
      this.read({ values: { [event.name]: event.value } });
    // A servo that is released has no value, and so no `actuator` event.
    else if (type === 'pwm' && event.dutyNs === 0 && device.profile.actuators[event.name]?.type === 'servo')
      this.read({ values: { [event.name]: null } });
    else if (type === 'mute') this.read({ muted: event.muted });
    else if (type === 'link') this.read({ mqttVersion: event.mqttVersion ?? '' });
    else if (type === 'state') this.read({ state: event.state, values: device.read() });
  }

  #transcribe(event: VoxpinEvent, device: Device): void {
    const reads = event.type === 'command' && event.name === 'get_state' && event.ok;
    const shown: Record<string, unknown> = withoutSecrets(
      { ...event, ...(reads && { state: device.read() }) },
      this.#hide,
    );
    for (const [key, value] of Object.entries(shown)) {
      if (typeof value === 'string') shown[key] = cut(value);
      else if (typeof value === 'object' && JSON.stringify(value).length > MAX_TEXT)
        shown[key] = { '…': cut(JSON.stringify(value)) };
    }
    const exchange = this.#transcript.add(shown as unknown as VoxpinEvent);
    if (exchange) this.#next()?.exchanges.set(exchange.id, exchange);
  }

  #message(frame: WireFrame): void {
    const { way, name, via, bytes, audio, text } = frame;
    this.#wire.push({ at: this.#clock.now(), way, name, via, bytes, audio, text });
    this.#wireLength += text.length;
    if (this.#wire.length >= 2 * KEPT_MESSAGES || this.#wireLength >= 2 * KEPT_TEXT) {
      this.#wire = latestMessages(this.#wire);
      this.#wireLength = this.#wire.reduce((length, row) => length + row.text.length, 0);
    }
    const pending = this.#next();
    if (pending) pending.messages++;
  }

  #rows(count: number): WireRow[] {
    return latestMessages(this.#wire.slice(Math.max(0, this.#wire.length - count))).map(
      ({ name, via, text, ...row }) => ({
        ...row,
        ...withoutSecrets({ name, via }, this.#hide),
        text: this.#hide(text),
      }),
    );
  }

  /** The update being gathered, if anyone is looking. */
  #next(): Batch | undefined {
    if (!this.updates.observed) return undefined;
    if (!this.#batch.pending) this.#batch.set(0, () => this.flush());
    this.#pending ??= { readings: {}, exchanges: new Map(), messages: 0 };
    return this.#pending;
  }
}
