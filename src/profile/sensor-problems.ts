import { suggest } from '../core/suggest.ts';
import { offOf, rangeOf, readSetting } from './actuator-values.ts';
import type { CommandSpec } from './command-schema.ts';
import type { ActuatorSpec, InputSpec } from './hardware-schema.ts';
import type { Path, Problem } from './problems.ts';
import { isKernelSensor, MAX_SENSORS, type SensorSpec, type TriggerSpec } from './sensor-schema.ts';
import { channelUnitOf, conversionOf } from './sensor-units.ts';
import { type Condition, effectOf, spanOf } from './triggers.ts';

const MAX_TRIGGERS = 1000;

/** The parts of a profile that sensors and triggers refer to. One that is broken in itself is undefined. */
interface Parts {
  readonly inputs: Readonly<Record<string, InputSpec | undefined>>;
  readonly sensors: Readonly<Record<string, SensorSpec | undefined>>;
  readonly commands: Readonly<Record<string, CommandSpec | undefined>>;
  readonly triggers: readonly (TriggerSpec | undefined)[];
}

type Outputs = ReadonlyMap<string, ActuatorSpec | undefined>;

export function* sensorProblems({ sensors, inputs }: Parts, outputs: Outputs): Generator<Problem> {
  if (Object.keys(sensors).length > MAX_SENSORS) {
    yield { path: ['sensors'], message: `there are more than the limit of ${MAX_SENSORS}` };
  }
  for (const [name, spec] of Object.entries(sensors)) {
    const path = ['sensors', name];
    if (outputs.has(name)) yield { path, message: 'an actuator has this name already' };
    if (Object.hasOwn(inputs, name)) yield { path, message: 'an input has this name already' };
    if (!spec || spec.type === 'mock') continue;
    if (Number(spec.min) >= Number(spec.max)) yield { path: [...path, 'max'], message: 'must be above min' };
    if (spec.scale === 0) yield { path: [...path, 'scale'], message: 'must not be 0' };
    const { unit } = isKernelSensor(spec) && spec.scale === undefined ? channelUnitOf(spec) : {};
    if (!conversionOf(unit, spec.unit)) {
      yield {
        path: [...path, 'unit'],
        message: `the channel gives ${unit}. Add the scale that makes ${spec.unit} of that`,
      };
    }
  }
}

export function* triggerProblems(parts: Parts, outputs: Outputs): Generator<Problem> {
  const { triggers } = parts;
  if (triggers.length > MAX_TRIGGERS) {
    yield { path: ['triggers'], message: `there are more than the limit of ${MAX_TRIGGERS}` };
    return;
  }
  const valid: [number, TriggerSpec, Map<string, unknown>][] = [];
  for (const [index, trigger] of triggers.entries()) {
    if (!trigger) continue;
    const problems = [...conditionProblems(['triggers', index, 'when'], trigger.when, parts, outputs)];
    yield* problems;
    if (problems.length > 0) continue;
    const settings = settingsOf(trigger, parts, outputs);
    for (const [other, { when }, others] of valid) {
      const output = [...settings.keys()].find((name) => others.has(name) && others.get(name) !== settings.get(name));
      if (output === undefined || !compete(when, trigger.when)) continue;
      const remedy = 'Move their conditions apart, hysteresis included';
      const message = `can hold together with triggers[${other}], and they set ${output} to different values. ${remedy}`;
      yield { path: ['triggers', index], message };
      break;
    }
    valid.push([index, trigger, settings]);
  }
}

function* conditionProblems(
  path: Path,
  when: Condition,
  { sensors, inputs }: Parts,
  outputs: Outputs,
): Generator<Problem> {
  const { sensor, input, above, below } = when;
  if ((sensor === undefined) === (input === undefined)) {
    yield { path, message: 'needs either sensor or input' };
    return;
  }
  const [key, otherKey] = sensor === undefined ? (['input', 'sensor'] as const) : (['sensor', 'input'] as const);
  const name = sensor ?? input ?? '';
  const names = { sensor: Object.keys(sensors), input: Object.keys(inputs) };
  if (!names[key].includes(name)) {
    const message = outputs.has(name)
      ? `${name} is an output. Triggers that watched outputs could feed each other: use a command that sets both`
      : names[otherKey].includes(name)
        ? `${name} is under ${otherKey}s, so write \`${otherKey}: ${name}\``
        : `no ${key} is named "${name}"; ${suggest(name, names[key])}`;
    yield { path: [...path, key], message };
    return;
  }
  for (const stray of key === 'input' ? (['above', 'below', 'hysteresis'] as const) : (['is'] as const)) {
    if (when[stray] !== undefined) yield { path: [...path, stray], message: `goes only with ${otherKey}` };
  }
  if (key === 'sensor' && (above ?? below) === undefined) yield { path, message: 'needs above or below' };
  if (Number(above) >= Number(below)) {
    yield {
      path: [...path, 'below'],
      message: 'must be more than above: both together mean the readings between them',
    };
  }
}

/** In one form, so that `off`, `false` and 0 are equal. A value that does not fit is reported elsewhere. */
function settingsOf(trigger: TriggerSpec, { commands }: Parts, outputs: Outputs): Map<string, unknown> {
  const settings = new Map<string, unknown>();
  for (const [name, value] of effectOf(trigger, commands).targets) {
    const spec = outputs.get(name);
    const range = spec && rangeOf(spec);
    try {
      const setting = readSetting(name, range, value);
      settings.set(name, setting === false ? offOf(range) : setting);
    } catch {}
  }
  return settings;
}

/** Whether both can hold with neither a narrower case of the other, as "above 30" is of "above 25". */
function compete(a: Condition, b: Condition): boolean {
  if (a.input !== undefined) return a.input === b.input && (a.is ?? true) === (b.is ?? true);
  if (a.sensor !== b.sensor) return false;
  const isWithin = (inner: Condition, outer: Condition): boolean => {
    const [[low, high], [outerLow, outerHigh]] = [spanOf(inner, false), spanOf(outer, false)];
    return low >= outerLow && high <= outerHigh;
  };
  const beginsDuring = (next: Condition, holding: Condition): boolean => {
    const [[low, high], [heldLow, heldHigh]] = [spanOf(next, false), spanOf(holding, true)];
    return low < heldHigh && high > heldLow;
  };
  return isWithin(a, b) === isWithin(b, a) && (beginsDuring(a, b) || beginsDuring(b, a));
}
