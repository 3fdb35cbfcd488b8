import { computed, effect, signal } from '@preact/signals';
import type { Connection, SoundListener } from './connection.ts';
import type { Store } from './store.ts';

/** Sound is scheduled this far ahead, which absorbs the network's unevenness. */
const LEAD_S = 0.06;
/** Sound that would play later than this is stale, and is dropped. */
const MAX_QUEUED_S = 2;
/** The end of the last word is still on its way through the browser when the button comes up. */
const RELEASE_MS = 150;
const START_MS = 10_000;

/** The browser as the device's microphone and speaker. Sound leaves the tab only while held or hands-free. */
export class BrowserSound implements SoundListener {
  readonly handsFree = signal(false);
  readonly holding = signal(false);
  /** The browser plays nothing until the user has touched the page. */
  readonly blocked = signal(false);
  readonly #store: Store;
  readonly #connection: Connection;
  readonly #sources = new Set<AudioBufferSourceNode>();
  #output: AudioContext | undefined;
  #touched = false;
  #nextAt = 0;
  /** Resolves to the function that closes the microphone. */
  #microphone: Promise<(() => void) | undefined> | undefined;
  #sending = false;
  #release: number | undefined;

  constructor(store: Store, connection: Connection) {
    this.#store = store;
    this.#connection = connection;
    // Whoever muted the device, the browser stops listening.
    const muted = computed(() => store.status.value.muted);
    effect(() => void (muted.value && this.deafen()));
    // A new connection does not know that this tab can play, and the touch may have come before the first.
    effect(() => void (store.connection.value === 'open' && this.#touched && this.wake()));
  }

  /** Call it from a gesture of the user's. */
  wake(): void {
    // Neither Esc nor a dropped file lets a page play sound.
    this.#touched = navigator.userActivation?.hasBeenActive !== false;
    const sampleRate = this.#store.layout.value?.browserSpeaker;
    if (!sampleRate || !this.#touched) return;
    this.#output ??= new AudioContext({ sampleRate });
    void this.#output.resume();
    this.blocked.value = false;
    this.#connection.send({ type: 'focus' });
  }

  play(samples: Int16Array): void {
    const output = this.#output;
    this.blocked.value = !output;
    if (!output || this.#nextAt > output.currentTime + MAX_QUEUED_S) return;
    const buffer = output.createBuffer(
      1,
      samples.length,
      this.#store.layout.value?.browserSpeaker ?? output.sampleRate,
    );
    buffer.copyToChannel(
      Float32Array.from(samples, (sample) => sample / 32_768),
      0,
    );
    const source = new AudioBufferSourceNode(output, { buffer });
    source.connect(output.destination);
    source.onended = () => this.#sources.delete(source);
    this.#sources.add(source);
    if (this.#nextAt <= output.currentTime) this.#nextAt = output.currentTime + LEAD_S;
    source.start(this.#nextAt);
    this.#nextAt += buffer.duration;
  }

  hush(): void {
    for (const source of this.#sources) source.stop();
    this.#nextAt = 0;
  }

  deafen(): void {
    void this.#microphone?.then((close) => close?.());
    this.#microphone = undefined;
    this.#sending = false;
    this.handsFree.value = false;
  }

  /** Says a WAV file into the device. */
  speak(file: File | undefined): void {
    if (file && this.#store.connection.value === 'open')
      void this.#connection.fetch('speech', { name: file.name }, file);
  }

  async hold(down: boolean): Promise<void> {
    if (down === this.holding.value) return;
    this.holding.value = down;
    clearTimeout(this.#release);
    if (!down) this.#release = window.setTimeout(() => this.#talk(false), RELEASE_MS);
    else if ((await this.#open()) && this.holding.value) this.#talk(true);
  }

  async setHandsFree(on: boolean): Promise<void> {
    this.#store.alert.value = undefined;
    if (on) this.handsFree.value = await this.#open();
    else {
      if (this.#store.status.value.state === 'listening') this.#connection.send({ type: 'interrupt' });
      this.deafen();
    }
  }

  #talk(down: boolean): void {
    this.#sending = down;
    if (down) void this.#connection.act({ type: 'talk', down });
    else this.#connection.send({ type: 'talk', down });
  }

  async #open(): Promise<boolean> {
    if (!this.#store.layout.value?.browserMicrophone) return true;
    this.#microphone ??= this.#capture().catch((error: unknown) => {
      this.#store.alert.value = (t) => (isSecureContext ? t.noMicrophone((error as DOMException).name) : t.insecure);
      this.#microphone = undefined;
      return undefined;
    });
    const opening = this.#microphone;
    // It may have been closed again while the browser was asking the user.
    return (await opening) !== undefined && opening === this.#microphone;
  }

  async #capture(): Promise<() => void> {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1, echoCancellation: true } });
    const echoCancelled = stream.getAudioTracks()[0]?.getSettings().echoCancellation;
    const input = new AudioContext();
    const close = (): void => {
      for (const track of stream.getTracks()) track.stop();
      void input.close();
    };
    // With no sound output, Firefox starts no audio at all, and says nothing.
    await Promise.race([input.resume(), new Promise((resolve) => setTimeout(resolve, START_MS))]);
    if (input.state !== 'running') {
      close();
      throw new DOMException('its audio did not start', 'NotReadableError');
    }
    await input.audioWorklet.addModule('capture-worklet.js');
    const capture = new AudioWorkletNode(input, 'capture', { numberOfOutputs: 0 });
    capture.port.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      // Without echo cancellation the device would hear its own reply.
      const clear = echoCancelled || this.#sources.size === 0;
      if (this.#sending || (this.handsFree.value && clear)) this.#connection.sendSound(data);
    };
    input.createMediaStreamSource(stream).connect(capture);
    this.#connection.send({ type: 'microphone', sampleRate: input.sampleRate });
    return close;
  }
}
