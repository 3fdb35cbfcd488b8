import { truncate } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { scratch } from '../support/vendor-platform.ts';
import { capped, MB } from './capped.ts';

// The files are sparse, and too large for Node to read at once: one that is read before it is measured fails otherwise.
test.for([
  [['ask', '--text', 'hi', '--profile'], 'big.yaml', '1 MB'],
  [['test'], 'big.yaml', '1 MB'],
  [['ask', '--wav'], 'big.wav', '512 MB'],
  [['ask', '--text', 'hi', '--image'], 'big.png', '700 KB'],
])('%j refuses a %s of 3 GB, and names the limit', async ([args, name, limit]) => {
  const path = await scratch({ [name]: '' });
  await truncate(path(name), 3072 * MB);
  expect(await capped([...args, path(name)]).exited).toMatchObject({ code: 2, stderr: expect.stringContaining(limit) });
});

test.for([
  ['just under 1 MB', `# ${'x'.repeat(MB - 10)}\n{}`, 0, ''],
  ['100,000 levels', `context: { params: { a: ${'['.repeat(100_000)}${']'.repeat(100_000)} } }`, 2, '32'],
  [
    '50,000 keys',
    `context:\n  params:\n${Array.from({ length: 50_000 }, (_, n) => `    k${n}: ${n}\n`).join('')}`,
    0,
    '',
  ],
])('a profile of %s', async ([, text, code, stderr]) => {
  const path = await scratch({ 'p.yaml': text });
  const ask = capped(['ask', '--text', 'hi', '--echo', '--fast', '--profile', path('p.yaml')], 128);
  expect(await ask.exited).toMatchObject({ code, stderr: expect.stringContaining(stderr) });
});
