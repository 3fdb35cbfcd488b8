import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { onFile } from '../../audio/wav.ts';
import { VoxpinError } from '../../core/errors.ts';
import { type Hide, redactPayload, withoutSecrets } from '../recording/redact.ts';
import type { ScenarioResult } from '../scenario/result.ts';
import { junitReport } from './junit.ts';
import { claimOutput } from './output.ts';
import { htmlReport } from './test-page.ts';
import { vcdReport } from './vcd.ts';

const FORMATS = { junit: junitReport, html: htmlReport, vcd: vcdReport };

type Format = keyof typeof FORMATS;
export type ReportPaths = Readonly<Partial<Record<Format, string>>>;
export type WriteReports = (results: readonly ScenarioResult[], hide: Hide) => Promise<void>;

function redacted({ wire, microphone, speaker, ...rest }: ScenarioResult, hide: Hide): ScenarioResult {
  const messages = wire.map((message) => ({ ...message, payload: redactPayload(message.payload, hide) }));
  const { outcome, steps, ...texts } = rest;
  // A password that happens to be "pass" must not change a verdict.
  const shownSteps = steps.map((step) => ({ ...withoutSecrets(step, hide), outcome: step.outcome }));
  return { ...withoutSecrets(texts, hide), outcome, steps: shownSteps, wire: messages, microphone, speaker };
}

/** Claims the files before a run, and gives the function that fills them after it. None may be one of `inputs`. */
export async function openReports(paths: ReportPaths, inputs: readonly string[]): Promise<WriteReports> {
  const wanted = (Object.keys(FORMATS) as Format[]).flatMap((format) => {
    const path = paths[format];
    return path === undefined ? [] : { format, path };
  });
  const taken = new Set(inputs.map((input) => resolve(input)));
  for (const { format, path } of wanted) {
    // `--html scenarios/*.yaml` is an easy slip, and would cost the first scenario.
    if (taken.has(resolve(path)) || /\.(ya?ml|json|wav)$/i.test(path)) {
      throw new VoxpinError('usage', `--${format} needs a file of its own, and ${path} may be another's`);
    }
    taken.add(resolve(path));
  }
  for (const { path } of wanted) await claimOutput(path);
  return async (results, hide) => {
    const shown = results.map((result) => redacted(result, hide));
    const written = wanted.map(({ format, path }) =>
      onFile('write', path, () => writeFile(path, FORMATS[format](shown))),
    );
    // One that fails does not cost the others.
    await Promise.allSettled(written);
    await Promise.all(written);
  };
}
