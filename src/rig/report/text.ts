import type { ScenarioResult } from '../scenario/result.ts';

/** An agent may say a megabyte, which no reader of a report wants. */
const MAX_TEXT = 2000;

export function clip(text: string, maxLength = MAX_TEXT): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

export function titleOfRun({ name, run }: ScenarioResult, repeated: boolean): string {
  return repeated ? `${name} (run ${run})` : name;
}
