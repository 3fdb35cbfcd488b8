import { systemClock } from '../core/clock.ts';
import { describeEvent } from '../core/describe-event.ts';
import type { Emitter } from '../core/emitter.ts';
import type { VoxpinEvent } from '../core/events.ts';
import { MAX_UNREAD_LENGTH, useOutputAsLog } from './output.ts';
import { hide } from './secrets.ts';
import { printable } from './terminal.ts';

/** Gives a test for the start-up events that a person need not read: a repeated address, `offline`, and a PWM output that is off. */
function routineStart(): (event: VoxpinEvent) => boolean {
  const urls = new Set<string>();
  let started = false;
  return (event) => {
    if (event.type === 'listening') return event.inner === true || urls.size === urls.add(event.url).size;
    if (started) return false;
    started = event.type === 'state';
    return event.type === 'state' ? event.state === 'offline' : event.type === 'pwm' && event.dutyNs === 0;
  };
}

/** Formats events as aligned lines, timed in seconds from the first. */
export function lineFormatter(): (event: VoxpinEvent) => string | undefined {
  let origin: number | undefined;
  const isRoutine = routineStart();
  return (event) => {
    origin ??= event.at;
    if (isRoutine(event)) return undefined;
    const description = describeEvent(JSON.parse(hide(JSON.stringify(event))));
    if (description === undefined) return undefined;
    return `${((event.at - origin) / 1000).toFixed(3).padStart(8)} s  ${event.type.padEnd(11)} ${printable(description)}`;
  };
}

/** Without secrets. JSON escapes only the C0 controls; a terminal acts on the C1 ones too. */
export function jsonLine(value: object): string {
  return hide(JSON.stringify(value)).replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** Prints each event on standard output: as JSON Lines for `--json`, else as a plain line. */
export function printEvents(events: Emitter<VoxpinEvent>, json = false): void {
  const format = json ? jsonLine : lineFormatter();
  const print = (event: VoxpinEvent): void => {
    const line = format(event);
    if (line !== undefined) process.stdout.write(`${line}\n`);
  };
  const notice = (message: string): void => print({ type: 'notice', at: systemClock.now(), message });
  let leftOut = 0;
  const resume = (): void => {
    notice(`${leftOut} events were left out: the output was not read`);
    leftOut = 0;
  };
  useOutputAsLog();
  process.stdout.on('resumed', () => notice('events were left out: the output could not be written'));
  events.on((event) => {
    if (leftOut === 0 && process.stdout.writableLength < MAX_UNREAD_LENGTH) print(event);
    else if (++leftOut === 1) process.stdout.once('drain', resume);
  });
}
