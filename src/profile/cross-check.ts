import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { MAX_TOOLS } from '../conversation/manifest.ts';
import { DIALECT_NAMES, DIALECTS, type DialectName } from '../dialects/index.ts';
import { maxOnMsOf } from './actuator-values.ts';
import { type Call, callProblems, commandProblems, setting } from './command-problems.ts';
import { commandSpecSchema } from './command-schema.ts';
import { actuatorSchema, actuatorsOf, inputSchema, statusLedSchema } from './hardware-schema.ts';
import { interlockProblems, interlockSchema } from './interlocks.ts';
import { keyOf, type Path, type Problem } from './problems.ts';
import { profileSchema, ruleSchema } from './schema.ts';
import { sensorProblems, triggerProblems } from './sensor-problems.ts';
import { sensorSchema, triggerSchema } from './sensor-schema.ts';

/** It leaves room for the tools that every device has, and for those from code. */
const MAX_COMMANDS = MAX_TOOLS - 24;

function ifValid<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

/** The parts of a profile that are valid on their own. A broken part keeps its name, so that references to it pass. */
const partsSchema = z.object({
  broker: ifValid(z.string()),
  server: ifValid(z.string()),
  tls: ifValid(z.record(z.string(), z.unknown())),
  actuators: z.record(z.string(), ifValid(actuatorSchema)).catch({}),
  inputs: z.record(z.string(), ifValid(inputSchema)).catch({}),
  statusLed: ifValid(statusLedSchema),
  commands: z.record(z.string(), ifValid(commandSpecSchema)).catch({}),
  interlocks: z.array(ifValid(interlockSchema)).catch([]),
  sensors: z.record(z.string(), ifValid(sensorSchema)).catch({}),
  triggers: z.array(ifValid(triggerSchema)).catch([]),
  instructions: z.array(ifValid(ruleSchema)).catch([]),
});

type Parts = z.output<typeof partsSchema>;

/** Faults that lie between the keys of a profile. `added` names commands that code supplies. */
export function crossCheck(data: unknown, added: readonly string[] = [], dialect?: DialectName): Problem[] {
  const { data: parts } = partsSchema.safeParse(data);
  if (!parts) return [];
  // The other checks compare each name with every other, which would delay this refusal.
  if (Object.keys(parts.actuators).length + Object.keys(parts.commands).length > MAX_COMMANDS) {
    return [{ path: ['actuators'], message: `with the commands, there are more than the limit of ${MAX_COMMANDS}` }];
  }
  return [
    ...dialectKeys(Object(data), dialect),
    ...connection(parts),
    ...claims(parts),
    ...actuators(parts),
    ...buttons(parts),
    ...references(parts, added),
  ];
}

function keysOf(name: DialectName): string[] {
  const { addressKey, keys, settings } = DIALECTS[name];
  return [addressKey, ...keys, ...(settings ? [name] : [])];
}

/** A key at its default says nothing, so a profile whose defaults were filled in passes in any dialect. */
function* dialectKeys(data: Record<string, unknown>, other?: DialectName): Generator<Problem> {
  const { data: chosen } = profileSchema.shape.dialect.safeParse(data.dialect);
  if (!chosen) return;
  for (const [key, schema] of Object.entries(profileSchema.shape)) {
    const takers = DIALECT_NAMES.filter((name) => keysOf(name).includes(key));
    if (takers.length === 0 || takers.includes(chosen) || takers.includes(other ?? chosen) || data[key] === undefined)
      continue;
    if (isDeepStrictEqual(data[key], schema.safeParse(undefined).data)) continue;
    const remedy = `Remove it, or set dialect to ${takers.join(' or ')}`;
    yield { path: [key], message: `means nothing in the dialect ${chosen}. ${remedy}` };
  }
}

function* connection({ broker, server, tls = {} }: Parts): Generator<Problem> {
  if (Object.keys(tls).length > 0 && /^(mqtt|tcp|ws):/i.test(broker ?? '')) {
    yield { path: ['tls'], message: 'has no effect unless the broker is mqtts:// or wss://' };
  }
  if (Object.keys(tls).length > 0 && /^(http|ws):/i.test(server ?? '')) {
    yield { path: ['tls'], message: 'has no effect unless the server is wss:// or https://' };
  }
  if ('cert' in tls !== 'key' in tls) yield { path: ['tls'], message: 'needs both cert and key, or neither' };
}

function* claims(parts: Parts): Generator<Problem> {
  const owners = new Map<string, string>();
  const users: [Path, object | undefined][] = [
    ...Object.entries(parts.actuators).map(([name, spec]): [Path, object | undefined] => [['actuators', name], spec]),
    ...Object.entries(parts.inputs).map(([name, spec]): [Path, object | undefined] => [['inputs', name], spec]),
    [['statusLed'], parts.statusLed],
  ];
  for (const [path, spec = {}] of users) {
    const key = ['line', 'pwm'].find((candidate) => candidate in spec);
    if (!key) continue;
    const claim = `${key} ${Reflect.get(spec, key)}`;
    const owner = owners.get(claim);
    if (owner) yield { path: [...path, key], message: `${claim} is already used by ${owner}` };
    else owners.set(claim, keyOf(path));
  }
}

function* actuators(parts: Parts): Generator<Problem> {
  for (const [name, spec] of Object.entries(parts.actuators)) {
    const path = ['actuators', name];
    if (!spec) continue;
    if ((name === 'volume') !== (spec.type === 'volume')) {
      yield { path: [...path, 'type'], message: 'the name volume and the type volume go together' };
    }
    if ((spec.type === 'switch' || spec.type === 'dimmer') && (spec.maxOnMs || spec.minOffMs) && spec.safe) {
      const key = spec.maxOnMs ? 'maxOnMs' : 'minOffMs';
      yield { path: [...path, 'safe'], message: `must be off for an actuator with ${key}` };
    }
    if (spec.restore && maxOnMsOf(spec) !== undefined) {
      const timed = spec.type === 'pulse' ? 'a pulse' : 'an actuator with maxOnMs';
      yield { path: [...path, 'restore'], message: `is not for ${timed}: each restart would begin a new timed run` };
    }
    if (spec.type !== 'servo') continue;
    if (spec.minAngle >= spec.maxAngle) yield { path: [...path, 'maxAngle'], message: 'must be above minAngle' };
    for (const key of ['initial', 'safe'] as const) yield* setting([...path, key], name, spec, spec[key]);
  }
}

function* buttons({ inputs, actuators }: Parts): Generator<Problem> {
  for (const [name, spec] of Object.entries(inputs)) {
    if (name === 'volume' || Object.hasOwn(actuators, name)) {
      yield { path: ['inputs', name], message: 'an actuator has this name already' };
    }
    if (spec?.type !== 'button') continue;
    for (const [action, key] of [
      ['text', 'text'],
      ['command', 'run'],
    ] as const) {
      if ((spec.action === action) === (spec[key] !== undefined)) continue;
      yield {
        path: ['inputs', name, key],
        message: `${spec.action === action ? 'is required by' : 'goes only with'} the action ${action}`,
      };
    }
  }
}

function* references(parts: Parts, added: readonly string[]): Generator<Problem> {
  const { commands, interlocks } = parts;
  const fromCode = added.filter((name) => name.startsWith('set_')).map((name) => [name.slice(4), undefined] as const);
  const outputs = new Map([...fromCode, ...actuatorsOf(parts)]);
  const callers: [Path, Partial<Call> | undefined][] = [
    ...parts.instructions.map((rule, index): [Path, typeof rule] => [['instructions', index], rule]),
    ...parts.triggers.map((trigger, index): [Path, typeof trigger] => [['triggers', index], trigger]),
    ...Object.entries(parts.inputs).map(([name, spec]): [Path, object | undefined] => [['inputs', name], spec]),
  ];
  const calls = callers.flatMap(([path, { run, with: params = {} } = {}]) =>
    run === undefined ? [] : [{ path, run, with: params }],
  );
  yield* interlockProblems(interlocks, outputs);
  yield* commandProblems(commands, outputs, interlocks);
  yield* callProblems(calls, commands, outputs, added);
  yield* sensorProblems(parts, outputs);
  yield* triggerProblems(parts, outputs);
}
