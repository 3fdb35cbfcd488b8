import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Endpoint, LOOPBACK, publicUrl } from '../core/addresses.ts';
import { VoxpinError } from '../core/errors.ts';
import { dialectOf } from '../dialects/index.ts';
import type { Profile } from '../profile/schema.ts';
import { START_MODES, type Wires } from '../rig/scenario/schema.ts';
import type { FirmwareSpec } from '../rig/targets/firmware/spec.ts';
import type { TargetSpec } from '../rig/targets/open-target.ts';
import { addFixtureOptions, type FixtureOptions, fixtureSpecFrom } from './fixture-options.ts';
import type { RigOptions } from './rig-options.ts';

/** What `test` runs its scenarios on. */
export interface TargetOptions
  extends RigOptions,
    FixtureOptions,
    Pick<FirmwareSpec, 'dial' | 'onDemand' | 'start' | 'mouth' | 'ear'> {
  readonly listenOn?: Endpoint;
  readonly board?: boolean;
  readonly wire?: Wires;
  readonly jobs: number;
}

const FIRMWARE = 'other firmware: --listen-on, --broker, --dial, --serial or --probe';

function addWire(text: string, wires: Wires = {}): Wires {
  const [, name, line] = /^(.+)=(\d{1,5})$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Give a name and a spare line, such as light=5.');
  return { ...wires, [name]: Number(line) };
}

function endpoint(example: string, defaultHost?: string): (text: string) => Endpoint {
  return (text) => {
    const [, bracketed, plain, digits] = /^(?:(?:\[([\da-f:.]+)]|([\w.-]+)):)?(\d{1,5})$/i.exec(text) ?? [];
    const [host, port] = [bracketed ?? plain ?? defaultHost, Number(digits)];
    if (host === undefined || !(port >= 1 && port <= 65_535)) throw new InvalidArgumentError(`Give ${example}.`);
    return { host, port };
  };
}

export function addTargetOptions(command: Command): void {
  const listen = new Option('--listen-on <[host:]port>', 'play the platform to other firmware that connects here');
  const dial = new Option('--dial <host:port>', 'play the hub to other firmware that listens there');
  const start = new Option('--start <how>', 'how each scenario gets a new session from other firmware');
  command
    .option('--board', "use this board's real pins and speaker; with other firmware, use its pins as the probe")
    .option('--wire <name=line>', 'the spare line wired to an actuator or input; may be repeated', addWire)
    .option('--mouth <device>', 'say things aloud through this sound device')
    .option('--ear <device>', "judge other firmware's sound through this microphone")
    .addOption(
      listen.argParser(endpoint('a port, or a host and a port such as 0.0.0.0:8000', LOOPBACK)).conflicts('server'),
    )
    .addOption(
      dial
        .argParser(endpoint('a host and a port, such as kitchen.local:6053'))
        .conflicts(['server', 'broker', 'listenOn']),
    )
    .option('--on-demand', 'the firmware opens a session only when it is woken')
    .addOption(start.choices(START_MODES));
  addFixtureOptions(command);
}

export function isFirmware(options: TargetOptions): boolean {
  return [options.broker, options.listenOn, options.dial, options.serial, options.probe].some(
    (way) => way !== undefined,
  );
}

function refuse(message: string): never {
  throw new VoxpinError('usage', message);
}

/** Throws for options that make no sense together. */
export function checkTargetOptions(options: TargetOptions): void {
  const { board, wire, mouth, ear, start, onDemand, server, jobs, probe } = options;
  const firmware = isFirmware(options);
  if (wire && !board && probe === undefined) refuse('--wire goes with --board or --probe');
  if (mouth !== undefined && !board && !firmware) refuse(`--mouth goes with --board, or with ${FIRMWARE}`);
  if (jobs > 1 && (board || firmware)) refuse('a real device can run only one scenario at a time: leave --jobs out');
  if (firmware && server !== undefined) refuse('--server is for a Voxpin device, and cannot go with other firmware');
  fixtureSpecFrom(options);
  if (firmware) return;
  if (
    [options.flash, options.reset, options.programTimeout, ear, start, onDemand].some((value) => value !== undefined)
  ) {
    refuse(`--flash, --reset, --start, --on-demand and --ear go with ${FIRMWARE}`);
  }
}

/** Throws if the firmware cannot be reached that way in the profile's dialect. */
export function checkDialect({ listenOn, dial, broker }: TargetOptions, profile: Pick<Profile, 'dialect'>): void {
  const { listensAt, addressKey } = dialectOf(profile);
  const dials = listensAt !== undefined;
  if (broker !== undefined && addressKey !== 'broker') {
    refuse(
      `the dialect ${profile.dialect} has no broker: reach its firmware with ${dials ? '--dial' : '--listen-on'}, or your own server with --server`,
    );
  }
  if (dials && listenOn) refuse(`in the dialect ${profile.dialect} the firmware listens: give its address with --dial`);
  if (!dials && dial)
    refuse(`in the dialect ${profile.dialect} the firmware connects: use --listen-on, or another --dialect`);
}

function probeOfBoard(profiles: readonly Profile[]): string {
  const [chip, other] = new Set(profiles.map(({ gpio }) => gpio));
  if (other !== undefined) refuse('the profiles name different chips: name the probe with --probe');
  return chip === 'mock' ? refuse('the profile has mock pins: name the probe with --probe') : (chip as string);
}

/** Opens what lasts for the whole run. The caller closes a firmware's `fixture`. */
export async function openTargetSpec(
  options: TargetOptions,
  profiles: readonly Profile[],
  signal: AbortSignal,
): Promise<TargetSpec> {
  const { board, wire: wires, server, mouth } = options;
  if (!isFirmware(options)) return board ? { kind: 'board', server, mouth, wires } : { kind: 'emulated', server };
  const {
    broker,
    listenOn: listen,
    dial,
    clientId,
    onDemand,
    start,
    ear,
    probe = board ? probeOfBoard(profiles) : undefined,
  } = options;
  const { openFixture } = await import('../rig/fixture/fixture.ts');
  const fixture = await openFixture(fixtureSpecFrom({ ...options, probe }), signal);
  // A scenario's own wires are for runs that have a probe.
  const probed = probe === undefined ? {} : wires;
  return { kind: 'firmware', broker, listen, dial, clientId, onDemand, start, wires: probed, mouth, ear, fixture };
}

export function describeTarget(options: TargetOptions): string {
  const { board, server, broker, listenOn: listen, dial } = options;
  if (isFirmware(options)) {
    if (broker !== undefined) return `the device at ${publicUrl(broker)}`;
    if (listen) return `the firmware that connects to ${listen.host}:${listen.port}`;
    return dial ? `the firmware at ${dial.host}:${dial.port}` : 'the firmware';
  }
  const device = board ? 'this board' : 'the emulated device';
  return server === undefined ? device : `${device} with the server at ${publicUrl(server)}`;
}
