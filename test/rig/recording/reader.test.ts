import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { VoxpinError } from '../../../src/core/errors.ts';
import { MAX_LINE_BYTES } from '../../../src/rig/recording/format.ts';
import { recordedProfile } from '../../../src/rig/recording/profile.ts';
import { openRecording } from '../../../src/rig/recording/reader.ts';
import { turnsOf } from '../../../src/rig/recording/turns.ts';
import { collect, replayed, VERSION_1 } from '../../support/recordings.ts';
import { scratch } from '../../support/vendor-platform.ts';

const WHOLE = readFileSync(VERSION_1, 'utf8');
const LINES = WHOLE.trimEnd().split('\n');
const HEADER = JSON.parse(LINES[0]);
const SILENT = LINES.filter((line) => !line.includes('audioBase64'));

async function opener() {
  const file = (await scratch())('r.jsonl');
  return (content) => writeFile(file, content).then(() => openRecording(file));
}

test('a recording of version 1 opens whole, and replays as it went', async () => {
  const recording = await openRecording(VERSION_1);
  expect(recording.header).toEqual(HEADER);
  expect(await collect(recording.entries())).toHaveLength(LINES.length - 1);
  const [, turn, ...more] = await collect(turnsOf(recording));
  expect(more).toEqual([]);
  expect(turn.question.speech.length).toBe(16 * turn.events.find(({ type }) => type === 'utterance').durationMs);
  expect(turn.facts.map(({ kind, text }) => `${kind} ${text}`).sort()).toEqual([
    'actuator door is on',
    'answer open_door: {"ok":true,"state":{"door":true}}',
    'command open_door: ok',
    'heard "open the door"',
    'pin line 6 low',
    'reply "Done."',
    'sound the reply was played',
  ]);
  expect(await replayed(recording)).toMatchObject([{ turn: 1, differences: [] }]);
});

test('cut at any byte, it gives every whole line and shows no difference', async () => {
  const open = await opener();
  const ends = [...WHOLE.matchAll(/\n/g)].flatMap(({ index }) => [index, index + 1]);
  const anywhere = fc.sample(fc.integer({ min: 0, max: WHOLE.length }), { seed: 5, numRuns: 30 });
  for (const length of [0, ...ends, ...anywhere]) {
    const cut = WHOLE.slice(0, length);
    if (!cut.includes('\n')) await expect(open(cut)).rejects.toThrow('cut off within its first line');
    else {
      const recording = await open(cut);
      expect(await collect(recording.entries())).toHaveLength(cut.split('\n').length - 2);
      expect((await replayed(recording)).flatMap(({ differences }) => differences)).toEqual([]);
    }
  }
});

test('the zeros that a power cut leaves at the end are passed over', async () => {
  const recording = await (await opener())(WHOLE + '\0'.repeat(MAX_LINE_BYTES + 1));
  expect(await collect(recording.entries())).toHaveLength(LINES.length - 1);
});

test('keys, kinds and events of a later release are passed over', async () => {
  const later = ['{"kind":"smell"}', '{"kind":"event","at":0,"event":{"type":"blush"},"more":1}'];
  const recording = await (await opener())(`${[LINES[0], ...later, ...LINES.slice(1)].join('\n')}\n`);
  expect(await replayed(recording)).toMatchObject([{ differences: [] }]);
});

test.for([
  ['a later version', JSON.stringify({ ...HEADER, version: 2 }), /version 2, which needs a later Voxpin/],
  ['another kind of file', 'name: x', /not a Voxpin recording/],
  ['a damaged line', `${LINES[0]}\n${LINES[1]}\n{"kind":"mess`, /r.jsonl:3: the entry is damaged/],
  ['time that goes back', `${LINES[0]}\n${LINES[9]}\n${LINES[1]}`, /:3: the entry is earlier/],
  ['an endless line', () => `${LINES[0]}\n${'['.repeat(MAX_LINE_BYTES + 1)}`, /:2: .* limit of 16 MB/],
  ['deep nesting', LINES[0].replace('"context":{}', `"context":{"a":${'['.repeat(9999)}${']'.repeat(9999)}}`), /nests/],
])('%s is refused by name', async ([, content, message]) => {
  const open = await opener();
  const read = open(`${typeof content === 'string' ? content : content()}\n`).then((found) => collect(found.entries()));
  await expect(read).rejects.toMatchObject({ code: 'bad_file', message: expect.stringMatching(message) });
});

test('a recording can name no chip, broker, agent or program', async () => {
  const planted = {
    gpio: 'gpiochip0',
    broker: 'mqtt://127.0.0.1:1',
    audio: { mic: { command: ['true'] } },
    speech: {},
  };
  const recording = await (await opener())(
    `${JSON.stringify({ ...HEADER, profile: { ...HEADER.profile, ...planted } })}\n`,
  );
  const { gpio, broker, audio, speech } = recordedProfile(recording);
  expect([gpio, broker, audio.mic, speech]).toEqual(['mock', undefined, undefined, undefined]);
});

/** The JSON with one of its values replaced, inside a message's payload too. */
function mutated(json, pick, key, value) {
  const root = JSON.parse(json);
  const places = [];
  const walk = (node) => {
    for (const [name, child] of Object.entries(node)) {
      places.push([node, name]);
      if (typeof child === 'object' && child !== null) walk(child);
    }
  };
  if (root.payload && pick % 4 > 0)
    return JSON.stringify({ ...root, payload: mutated(root.payload, pick >> 2, key, value) });
  walk(root);
  const [node, name] = places[pick % places.length];
  Object.defineProperty(node, key ?? name, { value, enumerable: true });
  return JSON.stringify(root);
}

test('a mangled recording replays or is refused as a bad file, and pollutes nothing', async () => {
  const open = await opener();
  const key = fc.option(fc.constantFrom('__proto__', 'constructor', 'toString', 'taskId', 'id'), { freq: 2 });
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('__proto__', { polluted: 1 }, 1e11, -1, ''));
  const change = fc.tuple(fc.nat(SILENT.length - 1), fc.nat(), key, value);
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), fc.boolean(), async (changes, spoken) => {
      const lines = [...SILENT];
      for (const [index, ...how] of changes) lines[index] = mutated(SILENT[index], ...how);
      const text = LINES.map((line) => (SILENT.includes(line) ? lines[SILENT.indexOf(line)] : spoken && line)).filter(
        Boolean,
      );
      const outcome = await open(`${text.join('\n')}\n`)
        .then(replayed)
        .then(
          () => 'replayed',
          (error) => (error instanceof VoxpinError ? error.code : error),
        );
      expect(['replayed', 'bad_file']).toContain(outcome);
      expect({}.polluted).toBeUndefined();
      outcomes.add(outcome);
    }),
    { seed: 9, numRuns: Number(process.env.FUZZ_RUNS ?? 100) },
  );
  expect(outcomes.size).toBe(2);
});
