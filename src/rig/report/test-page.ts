import { durationMs } from '../../audio/pcm.ts';
import { encodeWav } from '../../audio/wav.ts';
import { describeEvent } from '../../core/describe-event.ts';
import { shorten } from '../../core/shorten.ts';
import type { Outcome, ScenarioResult } from '../scenario/result.ts';
import { describeDuration } from '../scenario/values.ts';
import { html, type Markup, page } from './html.ts';
import { SCRIPT, STYLE } from './test-page-assets.ts';
import { timelineOf } from './test-timeline.ts';
import { describeEvidence, MAX_TEXT, tallyOfFacts, titleOfRun } from './text.ts';

/** These keep the file within what a browser opens at once. Runs that did not pass have first call on the first two. */
export const MAX_SOUND_BYTES = 48 * 1024 * 1024;
export const MAX_DETAILED_RUNS = 300;
const MAX_ROWS = 300;
const MAX_OPENED = 3;
const MAX_STEP_MARKS = 24;
const LABELS = { passed: 'pass', failed: 'fail', error: 'error', skipped: 'skip' } as const;
const TRACKS = ['microphone', 'speaker'] as const;

type Detail = 'none' | 'silent' | 'whole';

/** How much of each run is shown, with the runs that did not pass first. */
function share(results: readonly ScenarioResult[]): [ScenarioResult, Detail][] {
  let soundLeft = MAX_SOUND_BYTES;
  return results
    .toSorted((a, b) => Number(a.outcome === 'passed') - Number(b.outcome === 'passed'))
    .map((result, index) => {
      if (index >= MAX_DETAILED_RUNS) return [result, 'none'];
      const bytes = TRACKS.flatMap((track) => result[track]).reduce((sum, { samples }) => sum + samples.byteLength, 0);
      if (bytes > soundLeft) return [result, 'silent'];
      soundLeft -= bytes;
      return [result, 'whole'];
    });
}

function secondsInto({ startedAt }: ScenarioResult, at: number): string {
  return ((at - startedAt) / 1000).toFixed(3);
}

/** A table of the last rows, where a failure is. */
function table<T>(all: readonly T[], row: (item: T) => Markup): Markup {
  const left = all.length - MAX_ROWS;
  return html`${left > 0 && html`<small>${left} earlier ones are left out</small>`}<table>${all.slice(-MAX_ROWS).map(row)}</table>`;
}

function stepsOf(result: ScenarioResult): Markup {
  const failedAt = result.steps.findIndex(({ failure }) => failure);
  return table(
    failedAt < 0 ? result.steps : result.steps.slice(0, failedAt + MAX_ROWS / 2),
    ({ line, title, outcome, startedAt, endedAt, evidence }) =>
      html`<tr class="${outcome}"><td class="number">${line}</td><td><i class="dot"></i>${shorten(title, 300)}
${evidence && html`<small>${describeEvidence(evidence)}</small>`}</td>
<td class="number">${outcome === 'skipped' ? 'skipped' : describeDuration(Math.round(endedAt - startedAt))}</td></tr>`,
  );
}

function soundsOf(result: ScenarioResult, id: string, detail: Detail): Markup {
  if (detail === 'silent') return html`<small>Left out: the report has reached its limit of sound.</small>`;
  const sounds = TRACKS.flatMap((track) => result[track].map((audio, index) => ({ track, audio, index })));
  if (sounds.length === 0) return html`<small>There was none.</small>`;
  return table(
    sounds.sort((a, b) => a.audio.at - b.audio.at),
    ({ track, audio, index }) =>
      html`<tr><td class="number">${secondsInto(result, audio.at)}</td>
<td>${track} <small>${describeDuration(Math.round(durationMs(audio.samples.length, audio.sampleRate)))}</small></td>
<td><audio id="${id}-${track}-${index}" aria-label="${track}" controls preload="none"
src="data:audio/wav;base64,${encodeWav(audio).toString('base64')}"></audio></td></tr>`,
  );
}

function logsOf(result: ScenarioResult): Markup {
  const events = result.events.flatMap((event) => {
    const text = event.type === 'turn' ? event.outcome : describeEvent(event);
    return text === undefined ? [] : { at: event.at, kind: event.type, text: shorten(text, MAX_TEXT) };
  });
  const messages = result.wire.map(({ at, way, text }) => ({ at, kind: way, text: shorten(text, 600) }));
  const row = ({ at, kind, text }: { at: number; kind: string; text: string }): Markup =>
    html`<tr><td class="number">${secondsInto(result, at)}</td><td class="kind ${kind}">${kind}</td><td>${text}</td></tr>`;
  return html`<details class="log"><summary>Events <small>${events.length}</small></summary>${table(events, row)}</details>
<details class="log"><summary>Messages <small>${messages.length}</small></summary>${table(messages, row)}</details>`;
}

function failureOf({ failure, reason, file }: ScenarioResult): Markup | undefined {
  if (reason) return html`<p>${reason}</p>`;
  return (
    failure &&
    html`<dl class="failure"><dt>at</dt><dd>${file}:${failure.line}</dd>
<dt>expected</dt><dd>${shorten(failure.expected, MAX_TEXT)}</dd><dt>but</dt><dd>${shorten(failure.actual, MAX_TEXT)}</dd></dl>`
  );
}

function detailOf(result: ScenarioResult, id: string, detail: Detail): Markup {
  if (result.steps.length === 0) return html``;
  if (detail === 'none') return html`<p><small>Only ${MAX_DETAILED_RUNS} runs are shown in full.</small></p>`;
  return html`<h2>Timeline <label>zoom <input class="zoom" type="range" min="0" max="5" step="0.1" value="0"></label></h2>
${timelineOf(result, id)}
<div class="halves"><section><h2>Steps</h2>${stepsOf(result)}</section>
<section><h2>Sound</h2>${soundsOf(result, id, detail)}</section></div>
${logsOf(result)}`;
}

/** The results as one page that needs no other file. */
export function htmlReport(results: readonly ScenarioResult[]): string {
  const count = (outcome: Outcome): number => results.filter((result) => result.outcome === outcome).length;
  const repeated = results.some(({ run }) => run > 1);
  const unpassed = count('failed') + count('error');
  const notRun = count('skipped');
  const verdict = unpassed > 0 ? `${unpassed} of ${results.length} did not pass` : `${count('passed')} passed`;
  const unstarted = results.filter(({ steps }) => steps.length === 0).length - notRun;
  const shown = share(results);
  const total = (key: 'durationMs' | 'wallMs'): string =>
    `${(results.reduce((sum, result) => sum + result[key], 0) / 1000).toFixed(1)} s`;
  const figures = [
    ['passed', count('passed'), 'passed'],
    ['failed', count('failed'), 'failed'],
    ['could not run', count('error') - unstarted, 'error'],
    ...(unstarted > 0 ? [['not started', unstarted, 'error'] as const] : []),
    ...(notRun > 0 ? [['not run', notRun, ''] as const] : []),
    ['device time', total('durationMs'), ''],
    ['real time', total('wallMs'), ''],
  ] as const;
  const runs = shown.map(([result, detail], index) => {
    const { outcome, file, seed, steps } = result;
    const opened = results.length === 1 || (outcome !== 'passed' && index < MAX_OPENED);
    const marks =
      steps.length > MAX_STEP_MARKS
        ? `${steps.length} steps`
        : steps.map((step) => html`<i class="${step.outcome}"></i>`);
    return html`<details class="run card" data-outcome="${outcome}" ${opened && 'open'}>
<summary><b class="badge ${outcome}">${LABELS[outcome]}</b><span class="name">${shorten(titleOfRun(result, repeated), 300)}</span>
<small class="file">${file} · seed ${seed}</small><small class="marks">${marks}</small>
<span class="number">${(result.durationMs / 1000).toFixed(1)} s</span></summary>
<div>${failureOf(result)}${detailOf(result, `run-${index}`, detail)}</div></details>`;
  });
  const body = html`<header class="card"><div><h2>Voxpin test</h2><h1>${verdict}</h1><small>${tallyOfFacts(results)}</small></div>
<dl>${figures.map(([name, value, kind]) => html`<div class="${value !== 0 && kind}"><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
</header>
<nav><input id="find" type="search" placeholder="Filter by name or file" aria-label="Filter by name or file">
<label><input id="unpassed" type="checkbox"> only those that did not pass</label></nav>
<main>${runs}</main>`;
  return page({ title: `Voxpin test: ${verdict}`, body, style: STYLE, script: SCRIPT });
}
