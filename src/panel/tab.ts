import type { WebSocket } from 'ws';
import { SPEECH_RATE, toBytes, toSamples } from '../audio/pcm.ts';
import { createResampler, type Resampler } from '../audio/resample.ts';
import type { Device } from '../bridge/device.ts';
import type { CommandResult } from '../conversation/command.ts';
import type { Clock } from '../core/clock.ts';
import { asVoxpinError, quote, VoxpinError } from '../core/errors.ts';
import { child } from '../core/json-path.ts';
import { levelFor } from '../hardware/outputs.ts';
import type { Pins } from '../hardware/pins.ts';
import { VirtualPins } from '../hardware/virtual/pins.ts';
import type { InputSpec } from '../profile/hardware-schema.ts';
import { type Hide, withoutSecrets } from '../rig/recording/redact.ts';
import { parseJson, parseWith } from '../transport/json-rpc.ts';
import { checkAge } from './age.ts';
import { actionSchema, envelopeSchema, type ServerMessage } from './messages.ts';
import type { PanelMicrophone } from './sound.ts';
import { HeldUtterance } from './utterance.ts';

/** A tab that leaves this much unread is dropped. It connects again by itself, and starts from a snapshot. */
const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

type Request = ReturnType<typeof actionSchema.parse>;

export interface TabHost {
  readonly device: Device;
  readonly pins: Pins;
  readonly microphone: PanelMicrophone;
  readonly clock: Clock;
  readonly hide: Hide;
  cut(cut: boolean): void;
  focused(tab: Tab): void;
  /** A tab takes the microphone over from the others. */
  capturing(): void;
  /** Sends the changes so far to every tab. */
  flush(): void;
}

/** One open page. Whatever it holds down is let go when it closes. */
export class Tab {
  readonly #socket: WebSocket;
  readonly #host: TabHost;
  readonly #held = new Set<string>();
  /** Present while its talk button is down. */
  #utterance: HeldUtterance | undefined;
  #capture: Promise<Resampler> | undefined;
  #alive = true;
  /** One of its requests came too late. What was sent behind it is as old, the sound too. */
  #stale = false;

  constructor(socket: WebSocket, host: TabHost) {
    this.#socket = socket;
    this.#host = host;
  }

  start(): void {
    let last = Promise.resolve();
    const inOrder = (work: () => void | Promise<void>): void => {
      last = last.then(work).catch((error: unknown) => this.#refuse(error));
    };
    this.#socket
      .on('message', (data: Buffer, binary) => inOrder(() => (binary ? this.#hear(data) : this.#take(data))))
      .on('pong', () => {
        this.#alive = true;
      })
      .on('error', () => this.close())
      .on('close', () => inOrder(() => this.#releaseAll()));
  }

  tell(message: ServerMessage): void {
    this.send(JSON.stringify(message));
  }

  send(data: string | Int16Array): void {
    if (this.#socket.bufferedAmount > MAX_UNREAD_BYTES) this.close();
    else this.#socket.send(typeof data === 'string' ? data : toBytes(data));
  }

  /** Closes a tab that has not answered since the last call, as when its laptop has gone to sleep. */
  probe(): void {
    if (!this.#alive) this.close();
    this.#alive = false;
    this.#socket.ping();
  }

  deafen(): void {
    if (this.#capture) this.tell({ type: 'deafen' });
    this.#endCapture();
  }

  close(): void {
    this.#socket.terminate();
  }

  async #hear(bytes: Buffer): Promise<void> {
    const capture = this.#capture;
    const resampler = await capture;
    if (resampler && capture === this.#capture && !this.#utterance?.signal.aborted)
      this.#host.microphone.hear(resampler.push(toSamples(bytes)));
  }

  #take(data: Buffer): void {
    if (this.#stale) return;
    const json = parseJson(data);
    // It is read first, so that the page can tell which request was refused.
    const { id, sentAt } = parseWith(envelopeSchema, json, 'bad_params', 'the request');
    const answer = (result?: CommandResult): void => {
      if (id === undefined) return;
      this.#host.flush();
      this.tell({ type: 'done', id, result: result && withoutSecrets(result, this.#host.hide) });
    };
    try {
      checkAge(sentAt, this.#host.clock);
      const action = parseWith(actionSchema, json, 'bad_params', 'the request');
      void Promise.resolve(this.#obey(action)).then(answer);
    } catch (error) {
      this.#refuse(error, id);
    }
  }

  #refuse(error: unknown, id?: number): void {
    const { code, message } = asVoxpinError(error);
    this.tell({ type: 'refusal', id, code, message });
    if (code !== 'stale') return;
    this.#stale = true;
    this.#releaseAll();
    this.#socket.close();
  }

  #obey(request: Request): Promise<CommandResult> | undefined {
    const { device, microphone } = this.#host;
    switch (request.type) {
      case 'command':
        return device.run(request.command);
      case 'instruction':
        return device.instruct(request.data);
      case 'type':
        void device.type(request.text);
        break;
      case 'talk':
        this.#utterance?.end();
        if (request.down && microphone.speaking) device.interrupt();
        this.#utterance = request.down ? new HeldUtterance(device) : undefined;
        break;
      case 'interrupt':
        device.interrupt();
        break;
      case 'mute':
        device.mute(request.muted);
        break;
      case 'input':
        this.#setInput(request.name, request.active);
        break;
      case 'sensor':
        device.sensors.set(request.name, request.value);
        break;
      case 'cut':
        this.#host.cut(request.cut);
        break;
      case 'focus':
        this.#host.focused(this);
        break;
      case 'microphone':
        this.#endCapture();
        if (!microphone.isBrowser) break;
        this.#host.capturing();
        this.#capture = createResampler(request.sampleRate, SPEECH_RATE);
    }
    return undefined;
  }

  /** Works an input as a finger would. A sensor on a real chip reads its wire, and cannot be set from here. */
  #setInput(name: string, active: boolean): void {
    const { device, pins } = this.#host;
    const spec = child(device.profile.inputs, name) as InputSpec | undefined;
    if (spec?.type === 'button') {
      this.#held[active ? 'add' : 'delete'](name);
      device.pushButton(name, active);
    } else if (spec && pins instanceof VirtualPins) pins.drive(spec.line, levelFor(active, spec.activeLow));
    else throw new VoxpinError('bad_params', `${quote(name)} is neither a button nor a mock sensor`);
  }

  #endCapture(): void {
    void this.#capture?.then((resampler) => resampler.flush());
    this.#capture = undefined;
  }

  /** Half an utterance may mean something else than the whole, so it is cancelled and not sent. */
  #releaseAll(): void {
    const { device } = this.#host;
    const speaking = this.#utterance !== undefined || this.#held.size > 0 || this.#capture !== undefined;
    if (speaking && device.state === 'listening') device.interrupt();
    this.#utterance?.end();
    for (const name of this.#held) device.pushButton(name, false);
    this.#held.clear();
    this.#utterance = undefined;
    this.#endCapture();
  }
}
