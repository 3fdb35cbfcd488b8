import { readFile, stat } from 'node:fs/promises';
import { messageOf, quote, VoxpinError } from '../../core/errors.ts';
import { parseWith } from '../../transport/json-rpc.ts';
import { Series, stepMsFor } from '../series.ts';
import { Tally } from '../tally.ts';
import { FORMAT, type Report, reportOf, reportSchema, VERSION } from './report.ts';
import { parseThreshold, type Threshold } from './thresholds.ts';

const MAX_REPORT_BYTES = 16 * 1024 * 1024;
const MISSING_SHOWN = 10;

export async function readReport(file: string): Promise<Report> {
  let data: { format?: unknown; version?: unknown } | null;
  try {
    if ((await stat(file)).size > MAX_REPORT_BYTES) throw new Error('it is larger than the limit of 16 MB');
    data = JSON.parse(new TextDecoder().decode(await readFile(file)));
  } catch (cause) {
    throw new VoxpinError('bad_file', `cannot read the report ${file}: ${messageOf(cause)}`, { cause });
  }
  if (data?.format !== FORMAT) throw new VoxpinError('bad_file', `${file} is not a report of voxpin fleet`);
  if (data.version !== VERSION) {
    throw new VoxpinError('bad_file', `${file} has version ${quote(data.version)}; this Voxpin reads ${VERSION}`);
  }
  return parseWith(reportSchema, data, 'bad_file', file);
}

function checkSameRun(reports: readonly Report[], run: Report['run']): void {
  for (const other of reports) {
    for (const [key, value] of Object.entries({ dialect: 'emqx', ...other.run })) {
      const first: unknown = Reflect.get({ dialect: 'emqx', ...run }, key);
      // Each shard's stand-in may reach the agent at an address of its own.
      if (value === first || key === 'agent') continue;
      throw new VoxpinError(
        'bad_file',
        `the reports are of different runs: ${key} is ${quote(first)} and ${quote(value)}`,
      );
    }
  }
}

/** One report for the shards of one run, by the thresholds given or else by those of them all. */
export function mergeReports(reports: readonly Report[], given: readonly Threshold[]): Report {
  const { run } = reports[0] as Report;
  checkSameRun(reports, run);
  const shards = reports.flatMap((report) => report.shards).sort((a, b) => a - b);
  const twice = shards.find((shard, place) => shard === shards[place + 1]);
  if (twice !== undefined) throw new VoxpinError('bad_file', `shard ${twice} is in more than one report`);

  const tally = new Tally();
  const series = new Series(stepMsFor(run.durationMs));
  for (const report of reports) {
    // A report that was merged before may lack a shard that another now brings.
    tally.add({ ...report, failures: report.failures.filter(({ code }) => code !== 'shard_missing') });
    for (const point of report.series) series.add(point);
  }
  const present = new Set(shards);
  const missing = Array.from({ length: run.shards }, (_, shard) => shard).filter((shard) => !present.has(shard));
  if (missing.length > 0) {
    tally.fail('shard_missing', `no report for shard ${missing.slice(0, MISSING_SHOWN).join(', ')}`, missing.length);
  }
  const merged = reportOf(
    {
      at: Math.max(...reports.map(({ at }) => at)),
      run,
      shards,
      startedAt: Math.min(...reports.map(({ startedAt }) => startedAt)),
      stopped: reports.some(({ stopped }) => stopped),
      series: series.points,
    },
    tally.figures,
    given.length > 0
      ? given
      : [...new Set(reports.flatMap(({ thresholds }) => thresholds.map(({ rule }) => rule)))].map(parseThreshold),
  );
  // One overloaded shard spoils its share of the times, however well the others kept up.
  const overloaded = reports.some((report) => report.overloaded);
  return { ...merged, overloaded };
}
