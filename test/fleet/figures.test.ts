import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { percentile as exactPercentile } from '../../scripts/bench/figures.ts';
import { Histogram, percentile } from '../../src/fleet/histogram.ts';
import { mergeReports, readReport } from '../../src/fleet/report/merge.ts';
import { reportPage } from '../../src/fleet/report/page.ts';
import { reportOf } from '../../src/fleet/report/report.ts';
import { judge, parseThreshold } from '../../src/fleet/report/thresholds.ts';
import { Tally } from '../../src/fleet/tally.ts';
import { scratch } from '../support/vendor-platform.ts';

const VERSION_1 = fileURLToPath(new URL('./fixtures/report-v1.json', import.meta.url));
const samples = fc.array(fc.double({ min: 0, max: 1e7, noNaN: true }), { minLength: 1, maxLength: 200 });

function bucketsOf(values) {
  const histogram = new Histogram();
  for (const value of values) histogram.record(value);
  return histogram.buckets;
}

async function shard(index, of, gather = () => {}) {
  const kept = await readReport(VERSION_1);
  const tally = new Tally();
  gather(tally);
  return reportOf({ ...kept, run: { ...kept.run, shards: of }, shards: [index] }, tally.figures, []);
}

test('histograms that went through JSON merge to exactly the histogram of all samples', () => {
  const merges = (parts) => {
    const merged = new Histogram();
    for (const part of parts) merged.merge(JSON.parse(JSON.stringify(bucketsOf(part))));
    expect(merged.buckets).toEqual(bucketsOf(parts.flat()));
  };
  fc.assert(fc.property(fc.array(samples, { maxLength: 5 }), merges), { seed: 1 });
});

test('a percentile is never below the true one, and at most 1% or 0.1 ms above', () => {
  const close = (values, rank) => {
    const [found, exact] = [percentile(bucketsOf(values), rank), exactPercentile(values, rank)];
    expect(found).toBeGreaterThanOrEqual(exact - 1e-6);
    expect(found).toBeLessThanOrEqual(Math.max(exact * 1.01, exact + 0.1) + 1e-6);
  };
  fc.assert(fc.property(samples, fc.constantFrom(50, 75, 100), close), { seed: 1 });
});

test('a platform that invents codes cannot grow the list of causes without end', () => {
  const tally = new Tally();
  for (let code = 0; code < 1000; code++) tally.fail(`code_${code}`, 'x'.repeat(1000));
  expect(tally.figures.failures).toHaveLength(101);
  expect(tally.figures.failures[0]).toEqual({ code: 'other', count: 900, example: 'x'.repeat(300) });
});

test.each([
  ['turn.p50<=50ms', 50, true],
  ['turn.p50<50ms', 50, false],
  ['turn.p99.9 < 0.2s', 100, true],
  ['turn.max>100ms', 100, false],
  ['firstAudio.p95<1s', null, false],
  ['failures<3%', 2, true],
  ['failures<=1', 2, false],
  ['turnsDone>=98', 98, true],
])('the threshold %s finds %s and passes: %s', (rule, value, passed) => {
  const tally = new Tally();
  for (let ms = 1; ms <= 100; ms++) tally.times.turn.record(ms);
  Object.assign(tally.counts, { turns: 100, turnsDone: 98 });
  tally.fail('reply_timeout', 'late', 2);
  const verdicts = judge(tally.figures, [parseThreshold(rule)]);
  expect(verdicts[0]).toMatchObject({ rule, value, passed });
  expect(verdicts.filter((verdict) => verdict.rule.startsWith('failures'))).toHaveLength(1);
});

test.each([
  ['fast', 'must look like'],
  ['turn<1s', 'needs a percentile'],
  ['turn.p95<800', 'needs a time'],
  ['firstAudoi.p95<1s', 'firstAudio'],
  ['constructor<1', 'names no figure'],
  ['lost.p95<1', 'takes no percentile'],
  ['lost<1s', 'whole number or a percentage'],
])('the threshold %s is refused', (rule, words) => {
  expect(() => parseThreshold(rule)).toThrow(words);
});

test('a report of version 1 opens, and gives the same figures when it is worked out again', async () => {
  const kept = await readReport(VERSION_1);
  expect(kept.times.firstAudio.count).toBeGreaterThan(0);
  expect(mergeReports([kept], [])).toEqual(kept);
});

test('a report that an editor has saved with a byte order mark is the same report', async () => {
  const kept = await readReport(VERSION_1);
  const path = await scratch({ saved: `\ufeff${JSON.stringify(kept)}\r\n` });
  expect(await readReport(path('saved'))).toEqual(kept);
});

test('a file that is not a report of this version is refused by name', async () => {
  const kept = await readReport(VERSION_1);
  const path = await scratch({
    newer: JSON.stringify({ ...kept, version: 2 }),
    broken: JSON.stringify({ ...kept, counts: { ...kept.counts, lost: -1 } }),
    other: 'null',
    empty: '',
  });
  await expect(readReport(path('newer'))).rejects.toThrow('has version 2');
  await expect(readReport(path('broken'))).rejects.toThrow('counts.lost');
  await expect(readReport(path('other'))).rejects.toThrow('is not a report');
  await expect(readReport(path('empty'))).rejects.toMatchObject({ code: 'bad_file' });
});

test('a merge fails while a shard is missing, and refuses a repeated shard or another run', async () => {
  const [first, second, third] = await Promise.all([0, 1, 2].map((index) => shard(index, 3)));
  const partial = mergeReports([first, third], [parseThreshold('failures<=5')]);
  expect(partial).toMatchObject({
    passed: false,
    failures: [{ code: 'shard_missing', example: 'no report for shard 1' }],
  });
  expect(mergeReports([partial, second], [])).toMatchObject({ passed: true, shards: [0, 1, 2], failures: [] });
  expect(() => mergeReports([first, partial], [])).toThrow('shard 0 is in more than one');
  expect(() => mergeReports([first, { ...second, run: { ...second.run, seed: 9 } }], [])).toThrow('seed is 1 and 9');
});

test('questions need a turn done and none unanswered, unless a rule says otherwise', () => {
  const missed = (counts, ...rules) => {
    const tally = new Tally();
    Object.assign(tally.counts, counts);
    return judge(tally.figures, rules.map(parseThreshold)).flatMap(({ rule, passed }) => (passed ? [] : rule));
  };
  expect(missed({ turns: 5 })).toEqual(['turnsDone>=1']);
  expect(missed({ turns: 5, turnsDone: 1, unanswered: 4 })).toEqual(['unanswered<=0']);
  expect(missed({ turns: 5, unanswered: 4 }, 'turnsDone>=0', 'unanswered<=100%')).toEqual([]);
});

test('a merge passes no shard that was stopped, lost a thread or missed a threshold of its own', async () => {
  const [first, second] = [await shard(0, 2), await shard(1, 2)];
  const passes = (change, ...rules) =>
    mergeReports([first, { ...second, ...change }], rules.map(parseThreshold)).passed;
  expect(passes({})).toBe(true);
  expect(passes({ stopped: true })).toBe(false);
  expect(passes({ failures: [{ code: 'thread_died', count: 1, example: '' }] }, 'failures<=5')).toBe(false);
  expect(passes({ thresholds: [{ rule: 'turnsDone>=100' }] })).toBe(false);
});

test('one overloaded shard marks the merged report and its page', async () => {
  const calm = await shard(0, 2, ({ times }) => times.lag.record(1, 100_000));
  const merged = mergeReports([calm, await shard(1, 2, ({ times }) => times.lag.record(300))], []);
  expect([calm.overloaded, merged.overloaded]).toEqual([false, true]);
  expect(reportPage(merged)).toContain('generator was overloaded');
});

test("the page has its plots, and a platform's words stay text in it", async () => {
  const failures = [{ code: '<b>', count: 1, example: '<script>alert(1)</script>' }];
  const page = reportPage({ ...(await readReport(VERSION_1)), failures });
  expect(page.match(/role="img"/g)).toHaveLength(6);
  expect(page).toContain('&lt;script&gt;alert(1)');
  expect(page).not.toMatch(/<script|<b>|NaN/);
});
