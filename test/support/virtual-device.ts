import { EventLog } from '../../scripts/rigs/event-log.ts';
import { concat, toBytes } from '../../src/audio/pcm.ts';
import { Device } from '../../src/bridge/device.ts';
import { VoxpinError } from '../../src/core/errors.ts';
import { VirtualClock } from '../../src/core/virtual-clock.ts';
import { emqxChannel } from '../../src/dialects/emqx/device/open.ts';
import type { MicrophoneListener } from '../../src/hardware/microphone.ts';
import { VirtualMicrophone } from '../../src/hardware/virtual/microphone.ts';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { VirtualSpeaker } from '../../src/hardware/virtual/speaker.ts';
import { DEFAULT_PROFILE, defineProfile } from '../../src/profile/profile.ts';

/** A Link with no socket, whose other end is the test, so that hours can pass on a virtual clock. */
class MemoryLink {
  url = 'mqtt://memory';
  /** What the device has published, parsed. */
  sent = [];
  connected = false;
  /** Gives the result for initializeSession, or nothing to stay silent. */
  welcome;
  #listener;

  start(listener) {
    this.#listener = listener;
    this.restore();
  }

  async subscribe() {}

  unsubscribe() {}

  publish(_topic, payload) {
    if (!this.connected) return;
    const message = JSON.parse(payload);
    this.sent.push(message);
    const result = message.method === 'initializeSession' && this.welcome();
    if (result) queueMicrotask(() => this.deliver({ id: message.id, result }));
  }

  async stop() {
    this.connected = false;
  }

  restore() {
    if (this.connected) return;
    this.connected = true;
    this.#listener.up({ mqttVersion: '3.1.1', userProperties: {} });
  }

  cut() {
    this.connected = false;
    this.#listener.down(new VoxpinError('link_lost', 'the test cut the link'));
  }

  deliver(message, retained = false) {
    const payload = typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message });
    if (this.connected) this.#listener.message({ topic: '$agent-client/test/home', payload, retained });
  }
}

/** A started device on a virtual clock. With `vendor`, its platform knows none of our extensions. */
export async function virtualDevice(
  input = {},
  { vendor = false, paced = true, continuous, awaitReady = true, ...parts } = {},
) {
  const audio = { listen: 'push', ...input.audio };
  const added = [
    ...(parts.commands ?? []).map(({ name }) => name),
    ...(parts.actuators ?? []).map(({ name }) => `set_${name}`),
  ];
  const profile = defineProfile({ ...DEFAULT_PROFILE, clientId: 'test', mcp: false, ...input, audio }, added);
  const clock = new VirtualClock();
  const link = new MemoryLink();
  link.welcome = () => ({ status: 'sessionInitialized', ...(!vendor && { voxpin: { version: 1 } }) });
  const pins = new VirtualPins(clock);
  const microphone = new VirtualMicrophone(clock, { continuous: continuous ?? audio.listen !== 'push' });
  let microphoneListener: MicrophoneListener;
  const startMicrophone = microphone.start.bind(microphone);
  microphone.start = (listener) => {
    microphoneListener = listener;
    return startMicrophone(listener);
  };
  const speaker = new VirtualSpeaker(clock, { paced });
  const device = new Device({
    profile,
    clock,
    channel: emqxChannel(profile, link, clock),
    pins,
    microphone,
    speaker,
    ...parts,
  });
  const events = new EventLog();
  const sound = [];
  device.events.on(events.add);
  speaker.sound.on((samples) => sound.push(samples));
  await device.start();
  if (awaitReady) await device.ready;

  let requests = 0;
  const down = (method, params) => link.deliver({ method, params });
  return {
    device,
    clock,
    link,
    pins,
    microphone,
    speaker,
    events,
    down,
    failMicrophone: () => microphoneListener.error(new VoxpinError('sound_failed', 'the test ended the recorder')),
    played: () => concat(sound),
    states: () => events.of('state').map(({ state }) => state),
    sent: (method) => link.sent.filter((message) => message.method === method).map(({ params }) => params),
    voice: (taskId, samples, more) =>
      down('voiceTalk', {
        taskId,
        audioEncoding: 'pcm',
        sampleRate: 16000,
        audioBase64: toBytes(samples).toString('base64'),
        ...more,
      }),
    /** Types a question and gives its task id with the promise of its result. */
    ask(text = 'hello') {
      const result = device.type(text);
      return { taskId: events.of('typed').at(-1).taskId, result };
    },
    /** Sends a request and gives the device's answer. */
    async request(method, params) {
      const id = `request-${++requests}`;
      link.deliver({ id, method, params });
      await clock.advance(0);
      return link.sent.findLast((message) => message.id === id);
    },
    command(name, params, more) {
      return this.request('command', { name, params, ...more });
    },
  };
}

/** Samples that are all different from their neighbours, so that a loss or a swap shows. */
export function ramp(length, start = 1) {
  return Int16Array.from({ length }, (_, index) => ((start + index) % 30_000) + 1);
}

export function sameSamples(actual, expected) {
  return toBytes(actual).equals(toBytes(expected));
}
