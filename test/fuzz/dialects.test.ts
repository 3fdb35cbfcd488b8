import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { EventLog } from '../../scripts/rigs/event-log.ts';
import { tone } from '../../src/audio/pcm.ts';
import { Device } from '../../src/bridge/device.ts';
import { sleep, systemClock } from '../../src/core/clock.ts';
import { Events } from '../../src/core/events.ts';
import { VirtualClock } from '../../src/core/virtual-clock.ts';
import { Connection } from '../../src/dialects/esphome/connection.ts';
import { isExtension } from '../../src/dialects/esphome/extension.ts';
import { toPacket } from '../../src/dialects/esphome/messages.ts';
import { DIALECT_NAMES, DIALECTS } from '../../src/dialects/index.ts';
import { EXTENSION_HEADER } from '../../src/dialects/shared/extension.ts';
import { VirtualMicrophone } from '../../src/hardware/virtual/microphone.ts';
import { VirtualPins } from '../../src/hardware/virtual/pins.ts';
import { VirtualSpeaker } from '../../src/hardware/virtual/speaker.ts';
import { defineProfile } from '../../src/profile/profile.ts';
import { MqttLink } from '../../src/transport/mqtt/mqtt-link.ts';
import { stockBroker } from '../support/vendor-platform.ts';
import { byteEdits, edited, FAULTS_OF_OURS, INHERITED, oddValue, PATIENT, placesIn, RUNS, SEED } from './damage.ts';

/** About one message in this many is damaged, so that a conversation still gets far. */
const ONE_IN = 5;
const TURNS = Math.ceil(RUNS / 20);
/** Past all of a device's time limits. */
const ENDLESS_MS = 200_000;

const blow = fc.record({
  lot: fc.nat(ONE_IN - 1),
  kind: fc.constantFrom(
    'odd',
    'odd',
    'odd',
    'borrow',
    'borrow',
    'remove',
    'inherit',
    'bytes',
    'lose',
    'twice',
    'again',
  ),
  pick: fc.nat(),
  other: fc.nat(),
  value: oddValue,
  edits: byteEdits,
});

/** Decides what is sent in place of each message. No address is ever changed, so nothing but our own server is dialled. */
class Vandal {
  active = true;
  struck = 0;
  /** The latest, for the report of a failure. */
  done = [];
  #blows = fc.sample(blow, { seed: SEED, numRuns: 4 * RUNS, unbiased: true });
  count = 0;
  /** By sender: what it has sent before. */
  #earlier = new Map();

  /** `message` is JSON text, bytes, or an object. */
  strike(sender, message) {
    const earlier = [...(this.#earlier.get(sender) ?? []), message].slice(-60);
    this.#earlier.set(sender, earlier);
    const { lot, ...how } = this.#blows[this.count++ % this.#blows.length];
    if (!this.active || lot > 0) return [message];
    const sent = this.#damage(message, earlier, how);
    this.struck++;
    this.done = [...this.done.slice(-5), `${sender} ${how.kind}: ${JSON.stringify(sent).slice(0, 500)}`];
    return sent;
  }

  #damage(message, earlier, { kind, pick, other, value, edits }) {
    if (kind === 'lose') return [];
    if (kind === 'twice') return [message, message];
    if (kind === 'again') return [earlier[pick % earlier.length], message];
    if (ArrayBuffer.isView(message)) return [edited(message, edits, pick % 2 ? 8 : undefined)];
    const isText = typeof message === 'string';
    if (kind === 'bytes' && isText && !message.includes('://')) return [String(edited(message, edits))];
    const read = (each) => (typeof each === 'string' ? JSON.parse(each || 'null') : structuredClone(each));
    const data = read(message);
    const places = placesIn(data);
    if (places.length === 0) return [message];
    const [holder, key] = places[pick % places.length];
    if (kind === 'remove') delete holder[key];
    else if (kind === 'inherit' && !Array.isArray(holder))
      Object.defineProperty(holder, INHERITED[other % 4], { value, enumerable: true });
    else if (kind === 'borrow') {
      const namesakes = earlier.flatMap((each) => placesIn(read(each))).filter(([, name]) => name === key);
      const borrowed = namesakes[other % namesakes.length][0][key];
      // That would make a true command for the output that must never move.
      if (borrowed !== 'set_siren') holder[key] = borrowed;
    } else holder[key] = ArrayBuffer.isView(holder[key]) ? edited(holder[key], edits) : value;
    return [isText ? JSON.stringify(data) : data];
  }
}

function canEncode(message) {
  try {
    return typeof message.type === 'string' && (isExtension(message) || Boolean(toPacket(message)));
  } catch {
    return false;
  }
}

/** Stands between both ends and their transports. With `plain`, each takes the other for a vendor's. */
function intercept(vandal, plain) {
  onTestFinished(() => vi.restoreAllMocks());
  const around = (prototype, method, wrapper) => {
    const original = prototype[method];
    vi.spyOn(prototype, method).mockImplementation(function (...args) {
      prototype[method].mockClear();
      return wrapper.call(this, original.bind(this), ...args);
    });
  };
  around(WebSocket.prototype, 'send', function (send, data) {
    for (const each of vandal.strike(this.url ? 'device' : 'server', data)) send(each);
  });
  around(MqttLink.prototype, 'publish', (publish, topic, payload, options) => {
    for (const each of vandal.strike(topic, String(payload))) publish(topic, each, options);
  });
  around(Connection.prototype, 'send', (send, message) => {
    const disguised = plain && message.serverInfo ? { ...message, serverInfo: 'other firmware' } : message;
    for (const each of vandal.strike('esphome', disguised).filter(canEncode)) send(each);
  });
  around(WebSocketServer.prototype, 'handleUpgrade', (upgrade, request, ...rest) => {
    if (plain) delete request.headers[EXTENSION_HEADER];
    upgrade(request, ...rest);
  });
}

/** Answers each question with a command, an Instruction, text and sound. */
const agent = {
  hears: true,
  async open(_manifest, caller) {
    const answer = async (turn) => {
      caller.emit({ type: 'transcript', turn, text: 'a question' });
      await caller.run({ name: 'set_light', params: { value: true } }, turn);
      caller.emit({ type: 'instruction', turn, data: { mood: 'calm' } });
      caller.emit({ type: 'delta', turn, text: 'Done.', tts: false });
      caller.emit({ type: 'audio', turn, frame: { samples: tone(660, 130), sampleRate: 16_000, seq: 0, final: true } });
      caller.emit({ type: 'finished', turn, final: true });
    };
    return { send: ({ type, turn, frame }) => void ((type === 'text' || frame?.final) && answer(turn)), close() {} };
  },
  async close() {},
};

/** A virtual clock that leaps while nothing is sent, so that a lost message costs no real time limit. */
function leapingClock(vandal) {
  const clock = Object.assign(new VirtualClock(), { leapMs: 1 });
  let [running, count] = [true, 0];
  const ticking = (async () => {
    for (let quiet = 0; running; await sleep(systemClock, 1)) {
      quiet = count === vandal.count ? quiet + 1 : 0;
      count = vandal.count;
      await clock.advance(Math.min(clock.leapMs, 2 ** quiet * 10));
    }
  })();
  onTestFinished(() => {
    running = false;
    return ticking;
  });
  return clock;
}

const pristine = Object.getOwnPropertyNames(Object.prototype);

describe.for(DIALECT_NAMES)('in the dialect %s', (name) => {
  const dialect = DIALECTS[name];
  const ends = ['emqx', 'xiaozhi'].includes(name) ? ['our own'] : ['our own', 'plain'];

  test.for(ends)('damaged messages between %s ends crash neither, and they recover', PATIENT, async (end, context) => {
    const [vandal, log] = [new Vandal(), new EventLog()];
    const clock = leapingClock(vandal);
    intercept(vandal, end === 'plain');
    const actuators = { light: { type: 'switch', line: 17 }, siren: { type: 'switch', line: 22 } };
    const profile = defineProfile({ dialect: name, clientId: 'dev', actuators, audio: { listen: 'push' } });
    const events = new Events(clock);
    const broker = dialect.addressKey === 'broker' ? (await stockBroker(context, 'aedes')).url : undefined;
    const server = await dialect.serve(agent, { profile, clock, events, port: 0, broker });
    onTestFinished(() => server.stop());
    const channel = await dialect.device(profile, { url: broker ?? server.url, voiceUrl: server.voiceUrl, clock });
    const microphone = new VirtualMicrophone(clock, { paced: false, continuous: false });
    const speaker = new VirtualSpeaker(clock, { paced: false });
    const device = new Device({ profile, clock, channel, pins: new VirtualPins(clock), microphone, speaker });
    onTestFinished(() => device.stop());
    const faults = [];
    for (const source of [events, device.events]) {
      source.on((event) => {
        if (event.code === 'internal' || FAULTS_OF_OURS.test(event.message ?? event.error))
          faults.push([event, vandal.done]);
      });
    }
    device.events.on((event) => ['actuator', 'error'].includes(event.type) && log.add(event));
    // The panel and recordings describe each message too.
    device.wire.on(() => {});
    await device.start();
    clock.leapMs = 1000;

    const reconnect = () => [true, false].map((cut) => channel.setCut(cut));
    const whileOffline = async () => {
      for (let waits = 0; device.state === 'offline' && waits < 40; waits++) await sleep(clock, 1000);
    };
    const speak = async () => {
      const result = device.press();
      if (result) await Promise.race([microphone.speak(tone(440, 250)), result]);
      device.release();
      return result;
    };
    for (let turn = 0; turn < TURNS && faults.length === 0; turn++) {
      if (turn % 8 === 7) reconnect();
      await whileOffline();
      const result = turn % 2 ? device.type('a question') : speak();
      if (turn % 5 === 4) await sleep(systemClock, turn % 3).then(() => device.interrupt());
      const endless = await Promise.race([result, sleep(clock, ENDLESS_MS).then(() => true)]);
      if (endless === true) faults.push([`a turn is endless in the state ${device.state}`, vandal.done]);
    }
    expect(faults).toEqual([]);
    expect(vandal.struck).toBeGreaterThan(TURNS / 2);

    vandal.active = false;
    // A damaged greeting may have told the hub, for as long as that connection lasts, that the device has no voice.
    if (name === 'esphome') reconnect();
    // A busy machine needs more of its time limits.
    const works = async () => {
      clock.leapMs = Math.max(2, clock.leapMs * 0.8);
      await whileOffline();
      return (await speak())?.outcome;
    };
    const story = () =>
      [
        ...vandal.done,
        ...log
          .of('error')
          .slice(-5)
          .map(({ message }) => message),
      ].join('\n');
    await vi.waitFor(async () => expect(await works(), story()).toBe('done'), { timeout: 40_000 });
    expect(log.of('actuator', { name: 'siren' })).toEqual([]);
    expect(Object.getOwnPropertyNames(Object.prototype)).toEqual(pristine);
  });
});
