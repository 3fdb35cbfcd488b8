import { expect, test } from 'vitest';
import { SPEECH_RATE } from '../../src/audio/pcm.ts';
import { VirtualClock } from '../../src/core/virtual-clock.ts';
import { TrafficLog } from '../../src/rig/scenario/traffic.ts';
import { MB, times } from './capped.ts';

test.for([
  [31, 31],
  [320, 32],
])('of %i MB each of messages, microphone and speaker, a run keeps %i MB for its page', ([given, kept]) => {
  const log = new TrafficLog(new VirtualClock());
  const [text, samples] = ['x'.repeat(MB / 16), new Int16Array(MB / 32).fill(1000)];
  times(16 * given, () => {
    log.message({ text });
    for (const track of ['microphone', 'speaker']) log.sound(track, samples, SPEECH_RATE, 'starts');
  });
  const { wire, microphone, speaker } = log.traffic;
  const sizes = [wire.length * text.length, ...[microphone, speaker].map(([{ samples }]) => samples.byteLength)];
  expect(sizes.map((bytes) => Math.floor(bytes / MB))).toEqual([kept, kept, kept]);
});
