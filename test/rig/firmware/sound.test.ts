import { afterAll, describe, expect, test } from 'vitest';
import { amplify, concat, sampleCount, slices, tone } from '../../../src/audio/pcm.ts';
import { Events } from '../../../src/core/events.ts';
import { VirtualClock } from '../../../src/core/virtual-clock.ts';
import { audioFaults } from '../../../src/rig/scenario/audio-rules.ts';
import { speechOf } from '../../../src/rig/speech-of.ts';
import { AudioMeter } from '../../../src/rig/targets/firmware/audio-meter.ts';
import { findSound } from '../../../src/rig/targets/firmware/find-sound.ts';
import { Utterances } from '../../../src/rig/targets/firmware/utterances.ts';
import { openEngines } from '../../../src/speech/select.ts';

const engines = await openEngines();
afterAll(() => engines.close());
const say = (value) => speechOf({ kind: 'say', value }, engines.synthesiser);
const silence = (spanMs) => new Int16Array(sampleCount(spanMs));

describe('the audio that a firmware sends', () => {
  const sound = tone(440, 3000, 16_000, 0.1);

  /** Sends frames of 60 ms. `arrival` gives each one's time, or undefined to lose it. */
  function figures(samples, arrival = (seq) => 60 * seq, sampleRate = 16_000) {
    const meter = new AudioMeter();
    for (const [seq, frame] of [...slices(samples, sampleCount(60, sampleRate))].entries()) {
      if (arrival(seq) !== undefined) meter.add({ samples: frame, sampleRate, seq }, arrival(seq));
    }
    return meter.figures;
  }
  const rule = { rate: 16_000, level: { min: -30, max: -10 }, gap: 50, stall: 200 };

  test('is measured as its definition says, whatever silence is around it', () => {
    expect(figures(concat([silence(600), sound, silence(600)]))).toEqual({
      sampleRate: 16_000,
      durationMs: 4200,
      // A sine is 3 dB below its peak.
      levelDb: -23,
      clipped: 0,
      gapMs: 0,
      stallMs: 0,
      pace: 1,
    });
  });

  test.for([
    ['a network that is uneven', (seq) => 60 * seq + ((seq * 37) % 110)],
    ['a start that was held back and sent at once', (seq) => Math.max(500, 60 * seq)],
  ])('passes with %s', ([, arrival]) => {
    expect(audioFaults(rule, figures(sound, arrival))).toEqual([]);
  });

  test.for([
    ['another rate', () => figures(tone(440, 3000, 8000, 0.1), undefined, 8000), /rate was 8000 Hz/],
    [
      'a microphone that runs at half its stated rate',
      () => figures(sound, (seq) => 120 * seq),
      /0.5 times real time, or 8000/,
    ],
    ['everything at once', () => figures(sound, () => 0), /100 times real time/],
    ['a faint microphone', () => figures(amplify(sound, 0.1)), /level was -43/],
    ['a microphone that is stuck at an offset', () => figures(sound.map(() => 9000)), /level was -96/],
    ['lost frames', () => figures(sound, (seq) => (seq === 20 || seq === 21 ? undefined : 60 * seq)), /gap of 120 ms/],
    ['a buffer of zeros', () => figures(concat([sound, silence(80), sound])), /gap of 80 ms/],
    ['a stall', () => figures(sound, (seq) => (seq < 20 ? 60 * seq : Math.max(1700, 60 * seq))), /stalled for 500 ms/],
    ['too little to time', () => figures(sound.subarray(0, 1920)), /too short/],
  ])('fails for %s, and for nothing else', ([, measure, fault]) => {
    expect(audioFaults(rule, measure())).toEqual([expect.stringMatching(fault)]);
  });

  test.for([
    ['has stalled if the firmware owed it a last frame', 0, [expect.stringContaining('stalled for 5 s')]],
    ['has only ended if it was a stream', undefined, []],
  ])('that stops in the middle %s', async ([, seq, faults]) => {
    const clock = new VirtualClock();
    const events = new Events(clock);
    const reported = [];
    events.on((event) => reported.push(audioFaults({ stall: 300 }, event)));
    new Utterances(clock, events).frame('turn', { samples: sound, sampleRate: 16_000, seq });
    await clock.advance(60_000);
    expect(reported).toEqual([faults]);
  });

  test('fails by default if it is silent or clipped', () => {
    expect(audioFaults({}, figures(silence(1000)))).toEqual([expect.stringContaining('level')]);
    expect(audioFaults({}, figures(amplify(sound, 20)))).toEqual([expect.stringContaining('clipped')]);
  });
});

describe('a reply in what a microphone heard', async () => {
  const reply = await say('It is twenty one degrees in the greenhouse, and the soil is dry.');
  const [start, rest] = [reply.subarray(0, reply.length >> 1), reply.subarray(reply.length >> 1)];

  /** A small speaker with no bass, one echo, and a hiss. */
  function inRoom(...parts) {
    const dry = concat([silence(430), ...parts, silence(3000)]);
    let seed = 1;
    const at = (index) => dry[index] ?? 0;
    return dry.map((sample, index) => {
      seed = (seed * 48_271) % 0x7fff_ffff;
      return 0.3 * (sample - at(index - 2)) + 0.1 * (at(index - 600) - at(index - 602)) + (seed % 200) - 100;
    });
  }
  const find = (...parts) => findSound(reply, inRoom(...parts), 3000);

  test('is found whole, also after a beep', () => {
    expect(find(tone(880, 300), reply)).toEqual({ playedMs: reply.length / 16, whole: true, gaps: 0 });
  });

  test('is found with its gap', () => {
    expect(find(start, silence(300), rest)).toMatchObject({ whole: true, gaps: 1 });
  });

  test('is not whole without its end or its start', () => {
    expect(find(start).playedMs / (reply.length / 16)).toBeCloseTo(0.5, 0);
    expect([find(start).whole, find(silence(start.length / 16), rest).whole]).toEqual([false, false]);
  });

  test('is not found in silence, in a tone or at the wrong speed, and other words do not pass for it', async () => {
    const fast = reply.filter((_, index) => index % 3 !== 0);
    for (const other of [silence(4000), tone(880, 4000), fast]) expect(find(other).playedMs).toBe(0);
    expect(find(await say('Once upon a time there was a small robot who lived by the sea.')).whole).toBe(false);
  });
});
