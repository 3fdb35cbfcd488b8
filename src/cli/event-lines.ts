import { describeEvent } from '../core/describe-event.ts';
import type { Emitter } from '../core/emitter.ts';
import type { VoxpinEvent } from '../core/events.ts';
import { printable } from './terminal.ts';

/** Formats events as aligned lines, timed in seconds from the first. */
export function lineFormatter(): (event: VoxpinEvent) => string | undefined {
  let origin: number | undefined;
  return (event) => {
    origin ??= event.at;
    const description = describeEvent(event);
    if (description === undefined) return undefined;
    return `${((event.at - origin) / 1000).toFixed(3).padStart(8)} s  ${event.type.padEnd(11)} ${printable(description)}`;
  };
}

/** JSON escapes only the C0 controls; a terminal acts on the C1 ones too. */
export function jsonLine(value: object): string {
  return JSON.stringify(value).replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** Prints each event on standard output: as JSON Lines for `--json`, else as a plain line. */
export function printEvents(events: Emitter<VoxpinEvent>, json = false): void {
  const format = json ? jsonLine : lineFormatter();
  events.on((event) => {
    const line = format(event);
    if (line !== undefined) process.stdout.write(`${line}\n`);
  });
}
