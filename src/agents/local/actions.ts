import type { CommandResult } from '../../conversation/command.ts';
import { isWithin } from './parameters.ts';
import { valuesIn } from './readings.ts';
import type { Replies } from './replies.ts';
import { rounded, settingOf, shareOf } from './settings.ts';
import { type Call, isOpening, type Level, type Thing } from './things.ts';
import type { Intent } from './understand.ts';

/** The device of one turn, and the words in which to speak of it. */
export interface Device {
  readonly things: readonly Thing[];
  readonly replies: Replies;
  run(call: Call): Promise<CommandResult | undefined>;
}

/** Does one thing and gives a sentence about it. A string in its place is the reason why it cannot be done. */
type Action = (() => Promise<string>) | string;

/** The share of its range by which a level moves when no amount is said. */
const STEP_PERCENT = 10;

/** What is said of a thing is what the device reported. */
function outcome(result: CommandResult | undefined, thing: Thing, intent: Intent, { replies }: Device): string {
  if (!result) return replies.sent;
  if (!result.ok) return replies.failed(result);
  if (result.state[thing.id] === null) return replies.unknown(thing);
  // What other firmware answers to an order, such as `true`, is no reading.
  const [value] = thing.isForeign && intent.act !== 'ask' ? [] : valuesIn(result, thing);
  if (value === undefined) return intent.act === 'ask' ? replies.unreported(thing) : replies.done;
  if (thing.isPulse && value && intent.opens) return replies.pulsed(thing);
  const end = thing.isPulse && !intent.forMs ? undefined : result.ends?.[thing.id];
  return replies.state({ thing, value, opens: intent.opens, end });
}

function setAction(intent: Intent, thing: Thing, device: Device): Action {
  const { forMs } = intent;
  const { replies } = device;
  const value = intent.act === 'toggle' ? 'toggle' : settingOf(intent, thing);
  const call = callFor(value, thing);
  if (!call || (thing.isPulse && intent.opens && !value)) return replies.cannot(thing);
  // Other firmware may not check a value against its own schema.
  if (typeof value === 'number' && thing.level && !thing.isNative && !isWithin(thing.level, value)) {
    return replies.outOfRange(thing, thing.level);
  }
  if (forMs !== undefined && !thing.forMs) return replies.untimed(thing);
  if (forMs !== undefined && thing.forMs && !isWithin(thing.forMs, forMs)) return replies.badDuration(thing.forMs);
  const params = { ...call.params, ...(forMs && { forMs }) };
  return async () => outcome(await device.run({ ...call, params }), thing, intent, device);
}

function callFor(value: Intent['value'], thing: Thing): Call | undefined {
  if (typeof value === 'number') return thing.level?.call(value);
  if (value === 'toggle' && thing.isNative) return { name: `set_${thing.id}`, params: { value } };
  if (typeof value === 'string') return thing.options?.get(value);
  return value ? thing.on : thing.off;
}

/** Reads the level and sets the next one. */
async function stepByReading(intent: Intent, thing: Thing, level: Level, device: Device): Promise<string> {
  const now = valuesIn(thing.read && (await device.run(thing.read)), thing).find((value) => typeof value === 'number');
  if (now === undefined) return device.replies.unreported(thing);
  const size = Math.max(shareOf(level, intent.by ?? STEP_PERCENT), level.isWhole ? 1 : 0);
  const next = rounded(level, intent.act === 'increase' ? now + size : now - size);
  const result = await device.run(level.call(Math.min(level.maximum, Math.max(level.minimum, next))));
  return outcome(result, thing, intent, device);
}

/**
 * A Voxpin device steps by itself under Bailian's names, which works even where no result comes back. It does not
 * announce them, so a protocol may refuse them.
 */
async function step(intent: Intent, thing: Thing, level: Level, device: Device): Promise<string> {
  if (thing.isNative && thing.on) {
    const name = `${intent.act}_${thing.id}`;
    const { by: amount } = intent;
    const result = await device.run(amount ? { name, params: { amount } } : { name: `${name}_default`, params: {} });
    if (!result || result.ok || result.code !== 'unknown_command') return outcome(result, thing, intent, device);
  }
  return stepByReading(intent, thing, level, device);
}

/** Other firmware cannot toggle, so its thing is read and then switched. */
async function toggleByReading(intent: Intent, thing: Thing, device: Device): Promise<string> {
  const [now] = valuesIn(thing.read && (await device.run(thing.read)), thing);
  if (now === undefined) return device.replies.unreported(thing);
  const action = setAction({ ...intent, act: 'set', value: !now }, thing, device);
  return typeof action === 'string' ? action : action();
}

function askAction(intent: Intent, thing: Thing, device: Device): Action {
  const { read, on, level, sort, isPulse } = thing;
  // The relay of a door says nothing of the door.
  const isDoorRelay = sort === 'entrance' && on && !level;
  if ((isDoorRelay && intent.opens) || (isPulse && isOpening(thing))) return async () => device.replies.unsensed(thing);
  return async () => (read ? outcome(await device.run(read), thing, intent, device) : device.replies.unreported(thing));
}

async function runCommand(name: string, { run, things, replies }: Device): Promise<string> {
  const result = await run({ name, params: {} });
  if (!result) return replies.sent;
  if (!result.ok) return replies.failed(result);
  const thing = things.find(({ id }) => result.ends?.[id]?.early);
  const end = thing && result.ends?.[thing.id];
  return end ? replies.limited(thing, end) : result.text?.trim() || replies.done;
}

/** One action for each thing of the intent. */
export function actionsFor(intent: Intent, device: Device): Action[] {
  const { act, command, things } = intent;
  if (command) return [() => runCommand(command, device)];
  if (things.length === 0) return [device.replies.noSuchThing];
  return things.map((thing) => {
    const { level } = thing;
    if (act === 'ask') return askAction(intent, thing, device);
    if (act === 'toggle' && !thing.isNative) return () => toggleByReading(intent, thing, device);
    if (act !== 'increase' && act !== 'decrease') return setAction(intent, thing, device);
    return level && intent.forMs === undefined
      ? () => step(intent, thing, level, device)
      : device.replies.cannot(thing);
  });
}
