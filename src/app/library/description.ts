import type { AddedCommand } from '../../bridge/executor.ts';
import { toolsOf } from '../../bridge/tools.ts';
import { type Params, parameterReader } from '../../conversation/parameters.ts';
import { readDuration, writeDuration } from '../../core/duration.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { DIALECT_NAMES, type DialectName } from '../../dialects/index.ts';
import type { Output } from '../../hardware/output.ts';
import type { SensorSources } from '../../hardware/sensors/sensors.ts';
import { targetsOf } from '../../profile/command-schema.ts';
import { MAX_DELAY_MS } from '../../profile/duration.ts';
import { name as nameSchema } from '../../profile/hardware-schema.ts';
import { DEFAULT_PROFILE, defineProfile, loadProfile, withSensors } from '../../profile/profile.ts';
import type { Profile, ProfileInput } from '../../profile/schema.ts';
import { inDialect } from '../address.ts';
import { type CodeSensor, describeSensors } from './sensors.ts';

interface Described {
  /** Tells an agent what it is, or does. */
  readonly description?: string;
}

/**
 * An output that your code drives. It is taken to be off at the start, and is turned off when the device stops or the
 * process exits. At an exit, an async `write` is called but not awaited.
 */
export type CodeActuator = Described & {
  readonly label?: string;
  readonly aliases?: readonly string[];
  /** Milliseconds, or text such as `5min`. */
  readonly maxOnMs?: number | string;
  readonly minOffMs?: number | string;
  readonly safeOnLinkLoss?: boolean;
} & ({ readonly type: 'switch'; write(on: boolean): void } | { readonly type: 'dimmer'; write(percent: number): void });

export interface CodeCommand extends Described {
  /** Sentences that the local agent takes for this command. */
  readonly phrases?: readonly string[];
  /** A JSON Schema for each parameter. A call that does not fit them is refused. Without this key, nothing is checked. */
  readonly parameters?: Readonly<Record<string, Record<string, unknown>>>;
  /** The parameters that must be given. */
  readonly required?: readonly string[];
  /** Throwing refuses the command. A string that it returns is spoken. Of an object, `text` is, and the booleans and numbers go to the agent. */
  run(params: Readonly<Record<string, unknown>>): unknown;
}

export interface DeviceDescription {
  /** A profile's path, or its content. By default a mock light, fan and dimmer. */
  readonly profile?: string | ProfileInput;
  /** The device's protocol, in place of the profile's. */
  readonly dialect?: DialectName;
  /** Fills in `${NAME}` in a profile file: pass `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly actuators?: Readonly<Record<string, CodeActuator>>;
  readonly commands?: Readonly<Record<string, CodeCommand>>;
  readonly sensors?: Readonly<Record<string, CodeSensor>>;
}

function outputOf([name, actuator]: [string, CodeActuator]): Output {
  const { label, description, aliases, safeOnLinkLoss } = actuator;
  const duration = (key: 'maxOnMs' | 'minOffMs', minMs: number): number | undefined => {
    const given = actuator[key];
    if (given === undefined) return undefined;
    const spanMs = typeof given === 'string' ? readDuration(given) : given;
    if (typeof spanMs === 'number' && spanMs >= minMs && spanMs <= MAX_DELAY_MS) return spanMs;
    const wanted = `a number of milliseconds, or a time such as 5min, from ${minMs} ms to ${writeDuration(MAX_DELAY_MS)}`;
    throw new VoxpinError('usage', `the ${key} of ${name} must be ${wanted}`);
  };
  const limits = { maxOnMs: duration('maxOnMs', 1), minOffMs: duration('minOffMs', 0) };
  const common = { name, label, description, aliases, ...limits, safeOnLinkLoss };
  if (actuator.type === 'switch') {
    return { ...common, initial: false, safe: false, write: (value) => actuator.write(value === true) };
  }
  const range = { min: 0, max: 100, unit: 'percent' } as const;
  return { ...common, range, initial: 0, safe: 0, write: (value) => actuator.write(Number(value)) };
}

/** Not every promise is a native one of this realm: a query builder's is not, nor Node's own under Jest. */
function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof Object(value).then === 'function';
}

function commandOf([name, command]: [string, CodeCommand]): AddedCommand {
  const { description, phrases, parameters, required } = command;
  const inputSchema = {
    type: 'object',
    properties: { ...parameters },
    ...(required && { required: [...required] }),
  } as const;
  const undeclared = required?.find((key) => !Object.hasOwn(inputSchema.properties, key));
  if (undeclared) throw new VoxpinError('usage', `${name} requires "${undeclared}", which is not among its parameters`);
  let read = (params: Params): Params => params;
  try {
    if (parameters) read = parameterReader(inputSchema);
  } catch (cause) {
    throw new VoxpinError('usage', `the parameters of ${name} cannot be checked: ${messageOf(cause)}`, { cause });
  }
  return {
    name,
    description,
    phrases: phrases && [...phrases],
    inputSchema,
    run(params) {
      const returned = command.run(read(params));
      return isThenable(returned) ? Promise.resolve(returned) : returned;
    },
  };
}

/** The profile and what code adds to it, checked against each other. */
export async function describeDevice(
  description: DeviceDescription,
): Promise<{ profile: Profile; actuators: Output[]; commands: AddedCommand[]; sensorSources: SensorSources }> {
  const actuators = Object.entries(description.actuators ?? {}).map(outputOf);
  const commands = Object.entries(description.commands ?? {}).map(commandOf);
  const added = [...actuators.map(({ name }) => `set_${name}`), ...commands.map(({ name }) => name)];
  const { specs, sources: sensorSources } = describeSensors(description.sensors);
  const { dialect } = description;
  if (dialect !== undefined && !DIALECT_NAMES.includes(dialect)) {
    throw new VoxpinError('usage', `dialect must be one of ${DIALECT_NAMES.join(', ')}`);
  }
  const profile = inDialect(
    typeof description.profile === 'string'
      ? await loadProfile(description.profile, description.env ?? {}, added, dialect, specs)
      : defineProfile(withSensors<ProfileInput>(description.profile ?? DEFAULT_PROFILE, specs), added, dialect),
    dialect,
  );
  for (const { name } of [...actuators, ...commands]) {
    const { error } = nameSchema.safeParse(name);
    if (error) throw new VoxpinError('usage', `"${name}": ${error.issues[0]?.message}`);
  }
  const set = Object.values(profile.commands).flatMap((spec) => targetsOf(spec).map(([name]) => name));
  const missing = [...profile.interlocks.flat(), ...set].find((name) =>
    Object.hasOwn(description.commands ?? {}, `set_${name}`),
  );
  if (missing) throw new VoxpinError('usage', `no actuator is named "${missing}": set_${missing} is a command`);
  const names = [...toolsOf(profile, actuators), ...commands].map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw new VoxpinError('usage', `the device has a command "${twice}" already`);
  const real = Object.keys(specs).find((name) => profile.sensors[name]?.type !== 'mock');
  if (real) throw new VoxpinError('usage', `the profile reads "${real}" already. Make it a mock there, or remove it`);
  return { profile, actuators, commands, sensorSources };
}
