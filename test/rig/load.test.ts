import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/core/package-file.ts';
import { scenarioJsonSchema } from '../../src/rig/scenario/json-schema.ts';
import { loadScenario } from '../../src/rig/scenario/load.ts';
import { folderOf, HALL } from '../support/scenarios.ts';

const load = (text) => loadScenario(join(folderOf({ 'it.yaml': text }), 'it.yaml'), {});

test.for([
  ['sya: hello', 'steps[1].sya: unknown key; did you mean "say"?'],
  ['say hello', 'steps[1]: must be a set of keys and values'],
  ['{ say: a, type: b }', 'has both say and type'],
  ['say: " "', 'steps[1].say: is empty'],
  ['wait: 3', 'must be a number with its unit'],
  ['wait: 9999min', 'at most a day'],
  ['wav: gone.wav', 'steps[1].wav: cannot read'],
  ['wav: it.yaml', 'steps[1].wav: cannot read'],
  ['press: window', 'no button is named "window"'],
  ['set: { input: window, value: ajar }', 'must be on or off'],
  ['{ wait: 1s, from: later }', 'no earlier step is named "later"'],
  ['{ press: bell, bargeIn: true }', 'goes only with say or wav or type'],
  ['fault: { for: 1s }', 'needs one of link'],
  ['fault: { lose: 0.1 }', 'such as 10%'],
  ['expect: { within: 1s }', 'needs one of heard'],
  ['expect: { actuator: ligth }', 'no actuator is named "ligth"; did you mean "light"?'],
  ['expect: { actuator: light, value: 50 }', 'light takes on or off'],
  ['expect: { actuator: light, level: high }', 'level: goes only with pin'],
  ['expect: { pin: 17, pulse: 1s }', 'needs a level'],
  ['expect: { reply: { contain: a } }', 'did you mean "contains"?'],
  ['expect: { reply: { matches: "(" } }', 'Invalid regular expression'],
  ['never: { pin: 18 }', 'line 18 is not an output'],
  ['never: { command: set_fna }', 'did you mean "set_fan"?'],
  ['never: { actuator: fan, within: 1s }', 'within: unknown key'],
  ['check: { actuator: fan }', 'goes only with value'],
])('the step `%s` is refused with its line', async ([step, message]) => {
  const error = await load(`profile: ${HALL}\nsteps:\n  - wait: 1s\n  - ${step}\n`).catch((thrown) => thrown);
  expect(error.code).toBe('bad_file');
  expect(error.message).toContain('it.yaml:4: ');
  expect(error.message).toContain(message);
});

test.for([
  ['profile: gone.yaml\nsteps: [wait: 1s]', 'it.yaml:1: profile: there is no file'],
  ['name: empty\nsteps: []', 'it.yaml:2: steps: needs at least one step'],
  ['steps: [wait: 1s]\nwires: { light: 27 }', 'it.yaml:2: wires.light: line 27 is in use'],
])('%j is refused', ([text, message]) => expect(load(text)).rejects.toThrow(message));

test('values are read as people write them', async () => {
  const { name, steps } = await load(
    'steps:\n- say: 42\n- wait: 1.5 s\n- interrupt:\n- expect: { reply: 1.50 }\n- expect: { pin: "17", level: HIGH }\n- expect: { playback: }',
  );
  expect(name).toBe('it');
  expect(steps).toMatchObject([
    { kind: 'say', value: '42', line: 2 },
    { kind: 'wait', value: 1500 },
    { kind: 'interrupt' },
    { value: { reply: { is: '1.50' }, within: 10_000 } },
    { value: { pin: 17, level: 1 } },
    { value: { playback: {} } },
  ]);
});

test('the JSON Schema in device/ is the current one', () => {
  expect(readFileSync(packageFile('device/scenario.schema.json'), 'utf8')).toBe(scenarioJsonSchema());
});
