import { expect, test } from 'vitest';
import { scratch } from '../support/vendor-platform.ts';
import { capped, times } from './capped.ts';

const load = (file) => capped(['ask', '--text', 'hi', '--profile', file], 256).exited;
const lines = (count, make) => times(count, make).join('\n');

test.skipIf(process.platform === 'win32')('a profile that never ends is refused at 1 MB', async () => {
  expect(await load('/dev/zero')).toMatchObject({ code: 2, stderr: expect.stringContaining('1 MB') });
});

// Work that grew with the square of these counts would outlast the test.
test.for([
  ['60,000 unknown keys', lines(60_000, (n) => `k${n}: 1`), 'and 59900 more'],
  [
    '10,000 outputs and as many commands that miss them',
    `actuators:\n${lines(10_000, (n) => `  out${n}: { type: switch, line: ${n} }`)}\n` +
      `commands:\n${lines(10_000, (n) => `  run${n}: { set: miss${n} }`)}`,
    'limit of 1000',
  ],
])('a profile with %s is refused', async ([, text, stderr]) => {
  const path = await scratch({ 'p.yaml': text });
  expect(await load(path('p.yaml'))).toMatchObject({ code: 2, stderr: expect.stringContaining(stderr) });
});
