/** Talking over a reply: the whole device, on a virtual clock, in a synthetic room. */

import { amplify, concat, durationMs, sampleCount } from '../../src/audio/pcm.ts';
import { OfflineSynthesiser } from '../../src/speech/offline/synthesiser.ts';
import { createWakeSpotter, type WakeSpotter } from '../../src/speech/offline/wake.ts';
import { spokenDevice, turnsOf } from '../../test/support/spoken-device.ts';
import { mix, noise } from '../rigs/noises.ts';
import { type Half, type Kind, type Recording, recordings, speechLevel } from './corpus.ts';
import { echoOf } from './echo-room.ts';
import type { Row } from './scores.ts';

/** Of the phrases that many people were recorded saying, this is the nearest to the default. */
const PHRASE = 'computer';
const SPEAKERS = [
  ['faithful', 'with echo'],
  ['overdriven', 'with an overdriven speaker'],
] as const;
type SpeakerKind = 'none' | (typeof SPEAKERS)[number][0];

const STORY = [
  'Tomorrow will begin with rain in the west, and the wind will rise towards noon, so take a coat if you go out.',
  'Boil the water first, then add the rice and a little salt, and leave it covered for about twelve minutes.',
  'The museum opens at nine on weekdays and at ten on Sundays, and children may come in free of charge.',
];

/** Replies that would work the device if it heard them. */
export function trapsFor(phrase: string): string[][] {
  return [
    [phrase, 'turn on the light', 'stop'],
    ['stop', `${phrase}, turn on the fan`, 'and that is all'],
    ['to wake me, say', phrase, 'and to end a reply, say', 'stop', 'as in', `${phrase}, turn off the light`],
  ];
}

interface Scene {
  readonly reply: Int16Array;
  readonly speaker: SpeakerKind;
  /** Gives the room, and the delay of this reply's player. */
  readonly seed: number;
  readonly delayMs: number;
  readonly person?: { readonly samples: Int16Array; readonly atMs: number };
}

/** Plays a reply, and says whether it was interrupted. The person is as loud as the echo of a faithful speaker. */
export async function playScene(rig, { reply, speaker, seed, delayMs, person }: Scene): Promise<boolean> {
  const echo = echoOf(reply, { seed, overdriven: speaker === 'overdriven' });
  const endMs = Math.max(
    durationMs(echo.length) + delayMs,
    person ? person.atMs + durationMs(person.samples.length) : 0,
  );
  let air = noise('pink', endMs + 1000, 0.0005, seed + Math.round(delayMs));
  if (person) {
    const voice = amplify(person.samples, speechLevel(echo) / speechLevel(person.samples));
    air = mix(air, voice, sampleCount(person.atMs));
  }
  const room = speaker === 'none' ? air : mix(air, echo, sampleCount(delayMs));
  const taskId = `reply-${rig.events.of('playback').length}`;
  rig.voice(taskId, reply, { seq: 0, final: true });
  rig.down('textTalkFinished', { taskId });
  const played = () => rig.events.of('playback', { taskId })[0];
  for (let at = 0, silentFrom = room.length; at < room.length; at += sampleCount(100)) {
    if (played()?.interrupted) silentFrom = Math.min(silentFrom, at + sampleCount(delayMs));
    if (at > silentFrom + sampleCount(500)) break;
    await rig.utter((at < silentFrom ? room : air).subarray(at, at + sampleCount(100)), 0);
  }
  return played().interrupted;
}

/** Sentences in the offline voice, with a pause after each. */
export async function speakAll(replies: readonly (readonly string[])[]): Promise<Int16Array[]> {
  const voice = new OfflineSynthesiser();
  const sounds: Int16Array[] = [];
  for (const sentences of replies) {
    const parts = await Promise.all(sentences.map((sentence) => voice.synthesise(sentence)));
    sounds.push(concat(parts.flatMap(({ samples }) => [samples, new Int16Array(sampleCount(600))])));
  }
  await voice.close();
  return sounds;
}

/** Each device hears this many replies, so a third of them meet a filter that has learnt nothing yet. */
const REPLIES_EACH = 3;

async function play(spotter: WakeSpotter, scenes: readonly Pick<Scene, 'reply' | 'person'>[], speaker: SpeakerKind) {
  const total = { interrupted: 0, turns: 0 };
  for (let first = 0; first < scenes.length; first += REPLIES_EACH) {
    const rig = await spokenDevice(spotter, { listen: 'wake', cue: false }, { continuous: false });
    await rig.utter(noise('pink', 500, 0.0005), 0);
    for (const [index, scene] of scenes.slice(first, first + REPLIES_EACH).entries()) {
      const delayMs = 40 + (((first + index) * 47.3) % 160);
      const hit = await playScene(rig, { ...scene, speaker, seed: first + 1, delayMs });
      if (hit) total.interrupted++;
      rig.device.interrupt();
    }
    total.turns += turnsOf(rig);
    await rig.device.stop();
  }
  return total;
}

/** How often people interrupt a reply, beside how often they do with no echo, and how often the device does itself. */
export async function scoreEcho(half: Half, quick = false): Promise<Row[]> {
  const clips = (kind: Kind, text: string) => recordings(kind, half).filter(({ transcript }) => transcript === text);
  const stories = await speakAll(STORY.map((sentence) => [sentence]));
  const traps = await speakAll(trapsFor(PHRASE));
  const over = (people: readonly Recording[], count: number) =>
    Array.from({ length: count }, (_, index) => ({
      reply: stories[index % stories.length],
      person: { samples: people[index % people.length].samples, atMs: 500 + ((index * 730) % 2000) },
    }));
  const calls = {
    'The wake phrase': over(clips('keyword', PHRASE), quick ? 6 : 25),
    '"Stop"': over(clips('word', 'stop'), quick ? 3 : 15),
  };
  const alone = Array.from({ length: quick ? 3 : 18 }, (_, index) => ({
    reply: traps[(index + Math.floor(index / 3)) % 3],
  }));
  const spotter = await createWakeSpotter(PHRASE);
  const rows: Row[] = [];
  for (const [call, scenes] of Object.entries(calls)) {
    const { interrupted: total } = await play(spotter, scenes, 'none');
    rows.push({ title: `${call} interrupts a reply with no echo`, count: total, total: scenes.length });
    for (const [speaker, words] of SPEAKERS) {
      const { interrupted } = await play(spotter, scenes, speaker);
      rows.push({ title: `  ${words}, against that`, count: interrupted, total, atLeast: 0.8 });
    }
  }
  for (const [speaker, words] of SPEAKERS) {
    const { interrupted, turns } = await play(spotter, alone, speaker);
    const title = `The reply's own words work the device, ${words}`;
    rows.push({ title, count: interrupted + turns, total: alone.length, atMost: 0 });
  }
  await spotter.close();
  return rows;
}
