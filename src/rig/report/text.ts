import type { Evidence, ScenarioResult } from '../scenario/result.ts';

/** An agent may say a megabyte, which no reader of a report wants. */
export const MAX_TEXT = 2000;

export function titleOfRun({ name, run }: ScenarioResult, repeated: boolean): string {
  return repeated ? `${name} (run ${run})` : name;
}

export function describeEvidence({ kind, by }: Evidence): string {
  return kind === 'emulated' ? kind : `${kind} by ${by}`;
}

/** Such as "3 facts measured, 2 only reported". Undefined if no fact was of a real device. */
export function tallyOfFacts(results: readonly ScenarioResult[]): string | undefined {
  const kinds = results.flatMap(({ steps }) => steps.map(({ evidence }) => evidence?.kind));
  const [measured, reported] = ['measured', 'reported'].map((kind) => kinds.filter((each) => each === kind).length);
  return measured || reported
    ? `${measured} ${measured === 1 ? 'fact' : 'facts'} measured, ${reported} only reported`
    : undefined;
}
