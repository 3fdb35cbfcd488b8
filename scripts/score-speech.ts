/** `npm run score`: the accuracy figures of docs/speech.md. Exits 1 if a target is missed. */
import { parseArgs } from 'node:util';
import { speechSettingsSchema } from '../src/profile/speech-settings.ts';
import { openEngines } from '../src/speech/select.ts';
import { scoreEcho } from './speech/echo-scores.ts';
import {
  type Engine,
  ERROR_TARGETS,
  HAS_PEOPLE,
  type Material,
  materialOf,
  scoreCommands,
  scoreOthers,
} from './speech/recognition-scores.ts';
import type { Row, Score } from './speech/scores.ts';
import { scoreWake } from './speech/wake-scores.ts';

// Usage: npm run score -- [--quick] [--tuning] [--errors] [offline] [small] [wake] [echo]
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: 'boolean' }, tuning: { type: 'boolean' }, errors: { type: 'boolean' } },
});
const half = values.tuning ? 'tuning' : 'held-out';
const wanted = (part: string): boolean => positionals.length === 0 || positionals.includes(part);

/**
 * The default engine's held-out rows that are under their targets, as docs/speech.md gives them. They still print as
 * misses, but a quick run, which CI makes, fails only if one falls further.
 */
const KNOWN_MISSES: Readonly<Record<string, number>> = { 'Home commands': 5 / 8, 'Two-word phrases': 46 / 50 };

function print({ title, count, total, atLeast, atMost }: Row, errors: Score['errors'] = []): void {
  const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;
  const meets = count / total >= (atLeast ?? 0) && count / total <= (atMost ?? Number.POSITIVE_INFINITY);
  const target = atLeast ?? atMost;
  const verdict = target === undefined ? '' : `${meets ? 'meets' : 'MISSES'} ${percent(target)}`;
  console.log(
    `  ${title.padEnd(64)}${`${count} of ${total}`.padStart(12)}${percent(count / total).padStart(8)}  ${verdict}`,
  );
  if (values.errors) for (const { label, got } of errors) console.log(`      ${label} -> ${got || 'nothing'}`);
  const isKnown = values.quick && count / total >= (KNOWN_MISSES[title] ?? Number.POSITIVE_INFINITY);
  if (!meets && !isKnown) process.exitCode = 1;
}

function printErrors(title: string, { total, errors }: Score, atMost: number): void {
  print({ title, count: errors.length, total, atMost }, errors);
}

async function scoreEngine(engine: Engine, { commands, others }: Material): Promise<void> {
  console.log(`\nengine: ${engine}`);
  const { recogniser, close } = await openEngines(speechSettingsSchema.parse({ recogniser: { engine } }));
  const wrong = { total: 0, errors: [] as Score['errors'][number][] };
  for (const { title, trial, target } of commands) {
    const { total, errors } = await scoreCommands(trial, recogniser);
    print({ title, count: total - errors.length, total, atLeast: target[engine] / 100 }, errors);
    wrong.total += total;
    wrong.errors.push(...errors.filter(({ got }) => got !== ''));
  }
  printErrors('A wrong action or value', wrong, ERROR_TARGETS.wrongAction[engine]);
  const moved = await scoreOthers(others, recogniser);
  printErrors('Other talk, near misses and noises that move an output', moved, ERROR_TARGETS.movedByOthers[engine]);
  await close();
}

console.log(`The ${half} clips.`);
if (!HAS_PEOPLE) console.log('The rows for people are skipped: they need the recordings in ../shared/audio.');
const engines = (['offline', 'small'] as const).filter(wanted);
if (engines.length > 0) {
  const material = await materialOf(half, values.quick === true);
  for (const engine of engines) await scoreEngine(engine, material);
}
for (const [part, scoreOf] of Object.entries({ wake: scoreWake, echo: scoreEcho })) {
  if (!HAS_PEOPLE || !wanted(part)) continue;
  console.log(`\n${part}`);
  for (const row of await scoreOf(half, values.quick === true)) print(row);
}
