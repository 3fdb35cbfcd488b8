import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Device } from '../../bridge/device.ts';
import { type Cancel, type Clock, sleep } from '../../core/clock.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { packageVersion } from '../../core/package-version.ts';
import { followEntries } from './entries.ts';
import { FORMAT, type Header, keptProfileSchema, MAX_LINE_BYTES, storedSound, VERSION } from './format.ts';
import { type Hide, withoutSecrets } from './redact.ts';

/** What may wait for a slow disk. Past it the recording stops, since one with a hole would mislead. */
export const MAX_QUEUED_BYTES = 64 * 1024 * 1024;
/** Lines that wait for the disk are joined into pieces of this length. Each piece costs more memory than a short line holds. */
const BATCH_LENGTH = 64 * 1024;
const CLOSE_MS = 3000;
/** Room that is kept for the last line. */
const END_BYTES = 100;

export interface RecorderParts {
  readonly device: Device;
  readonly clock: Clock;
  readonly file: Writable;
  /** How many bytes may be written. */
  readonly room: number;
  readonly speakerRate: number;
  /** Whether the local agent is known to be the one that answers. */
  readonly localAgent: boolean;
  /** Whether the stand-in recognised speech for an agent that would otherwise have got the audio. */
  readonly recognise?: boolean;
  readonly hide: Hide;
  /** Called once at most, when the recording has stopped before its time. */
  failed(error: VoxpinError): void;
}

/** Appends what a device does to a file, a whole line at a time. The device never waits for it, or fails with it. */
export class Recorder {
  readonly #parts: RecorderParts;
  #listeners: Cancel[] = [];
  #startedAt = 0;
  #bytes = END_BYTES;
  #failed = false;
  /** The lines that are yet to be given to the file. */
  #batch = '';

  constructor(parts: RecorderParts) {
    this.#parts = parts;
  }

  /** Call it before the device starts. The microphone is kept only as the frames that were sent. */
  start(): void {
    const { device, clock, file, speakerRate, hide } = this.#parts;
    this.#startedAt = clock.now();
    file.on('error', (error) => this.#fail(messageOf(error)));
    this.#listeners = [
      ...followEntries(device, hide, (kind, fields) => this.#add(kind, fields)),
      device.output.on((samples) => this.#add('played', () => storedSound({ samples, sampleRate: speakerRate }))),
    ];
    this.#write(this.#header());
  }

  /** Call it once the device has stopped. Never rejects. */
  async stop(): Promise<void> {
    const { clock, file } = this.#parts;
    this.#end('stopped');
    const waiting = new AbortController();
    await Promise.race([finished(file).catch(() => {}), sleep(clock, CLOSE_MS, waiting.signal)]);
    waiting.abort();
    if (!file.writableFinished) this.#fail(`the disk did not take the rest within ${CLOSE_MS / 1000} s`);
  }

  #header(): Header {
    const { device, localAgent, recognise, hide } = this.#parts;
    const { dialect, ...kept } = keptProfileSchema.parse(JSON.parse(JSON.stringify(device.profile)));
    return {
      format: FORMAT,
      version: VERSION,
      voxpin: packageVersion(),
      startedAt: new Date(this.#startedAt).toISOString(),
      localAgent,
      listen: device.profile.audio.listen,
      recognise,
      profile: { dialect, ...withoutSecrets(kept, hide) },
    };
  }

  #at(): number {
    return Math.round((this.#parts.clock.now() - this.#startedAt) * 1000) / 1000;
  }

  #add(kind: string, fields: () => object): void {
    try {
      this.#write({ kind, at: this.#at(), ...fields() });
    } catch (error) {
      this.#fail(messageOf(error));
    }
  }

  #write(entry: object): void {
    const { file, room } = this.#parts;
    const line = `${JSON.stringify(entry)}\n`;
    const bytes = Buffer.byteLength(line);
    // Only text that was too large to send can be this long.
    if (bytes > MAX_LINE_BYTES || this.#listeners.length === 0) return;
    this.#bytes += bytes;
    if (this.#bytes > room) this.#fail('its folder has reached the size limit', 'size_limit');
    else if (file.writableLength > MAX_QUEUED_BYTES) this.#fail('the disk is too slow');
    else {
      this.#batch += line;
      if (file.writableLength === 0 || this.#batch.length >= BATCH_LENGTH) this.#flush();
    }
  }

  readonly #flush = (): void => {
    const { file } = this.#parts;
    const batch = this.#batch;
    this.#batch = '';
    if (batch && file.writable) file.write(Buffer.from(batch), this.#flush);
  };

  #end(reason: string): void {
    const { file } = this.#parts;
    for (const leave of this.#listeners.splice(0)) leave();
    this.#flush();
    if (file.writable) file.end(`${JSON.stringify({ kind: 'end', at: this.#at(), reason })}\n`);
  }

  #fail(cause: string, reason = 'failed'): void {
    if (this.#failed) return;
    this.#failed = true;
    this.#end(reason);
    // Not from inside the device's own event, which other listeners have yet to hear.
    queueMicrotask(() => this.#parts.failed(new VoxpinError('recording_stopped', `the recording stopped: ${cause}`)));
  }
}
