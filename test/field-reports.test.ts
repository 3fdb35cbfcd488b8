import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../src/core/package-file.ts';
import { needShared } from './support/needs.ts';

/** A title names its reports before a colon: `A1: …`, `A3, D4: …` or `…, and B4: …`. */
const NAMED = /(?<=['"`]|, and )[A-Z]\d+(?:, [A-Z]\d+)*(?=: )/g;

test('each way in which voice devices are reported to fail is named in the title of a test', (context) => {
  const rows = readFileSync(needShared(context, 'field-reports.md'), 'utf8').match(/(?<=^\| )[A-Z]\d+(?= \|)/gm);
  const named = ['test', 'scripts/package'].map(packageFile).flatMap((folder) =>
    readdirSync(folder, { recursive: true })
      .filter((file) => file.endsWith('.ts') && file !== 'field-reports.test.ts')
      .flatMap((file) => readFileSync(join(folder, file), 'utf8').match(NAMED) ?? [])
      .flatMap((ids) => ids.split(', ')),
  );
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.filter((row) => !named.includes(row))).toEqual([]);
});
