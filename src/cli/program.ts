import { Command, CommanderError } from 'commander';
import { packageVersion } from '../core/package-version.ts';
import { useProxies } from '../core/proxy.ts';
import { redactor } from './secrets.ts';

interface Subcommand {
  readonly summary: string;
  /** Only the chosen command is loaded, so that a board pays for the device alone. */
  load(): Promise<{ define(command: Command): void }>;
}

const COMMANDS: Readonly<Record<string, Subcommand>> = {
  demo: { summary: 'one spoken exchange through the offline loop', load: () => import('./commands/demo.ts') },
  run: { summary: 'be the device until stopped', load: () => import('./commands/run.ts') },
  ask: { summary: 'one turn, typed or from a WAV file', load: () => import('./commands/ask.ts') },
  init: { summary: 'write a device profile', load: () => import('./commands/init.ts') },
  doctor: { summary: 'diagnose sound, pins, profile and connection', load: () => import('./commands/doctor.ts') },
  'device-spec': { summary: "print a profile as EMQX's DeviceSpec", load: () => import('./commands/device-spec.ts') },
  platform: { summary: 'be the stand-in platform', load: () => import('./commands/platform.ts') },
  agent: { summary: 'serve the local agent in every protocol', load: () => import('./commands/agent.ts') },
  check: { summary: 'test an agent against its protocol', load: () => import('./commands/check.ts') },
  test: { summary: 'run scenarios', load: () => import('./commands/test.ts') },
  replay: { summary: 'play a recording back and show what differs', load: () => import('./commands/replay.ts') },
  fleet: { summary: 'run many devices and report their figures', load: () => import('./commands/fleet.ts') },
  bundle: { summary: 'build an archive for a board', load: () => import('./commands/bundle.ts') },
  deploy: { summary: 'install on a board or a card', load: () => import('./commands/deploy.ts') },
  service: { summary: 'manage the service, on the board itself', load: () => import('./commands/service.ts') },
};

/** A device's garbage is small and short-lived, and V8 would let its young generation grow by tens of megabytes. */
const SMALL_YOUNG_GENERATION = '--semi-space-growth-factor=1';
/**
 * Set before a command's code loads. Node 20 has no Maglev compiler, and on later ones it adds 3 MB to a device.
 * The service needs none, since an archive's bin/voxpin starts Node with its own.
 */
const V8_FLAGS = new Map<string | undefined, readonly string[]>([
  ['run', [SMALL_YOUNG_GENERATION, '--no-maglev']],
  ['fleet', [SMALL_YOUNG_GENERATION]],
]);

export async function runProgram(args: readonly string[]): Promise<void> {
  useProxies(process.env);
  const program = new Command('voxpin')
    .description('A voice device on MQTT, and an offline platform and agent to test it against.')
    .version(packageVersion())
    // Its errors repeat the argument, which may hold a password.
    .configureOutput({ outputError: (text, write) => write(redactor.text(text)) })
    .exitOverride();
  const chosen = args[0] === 'help' ? args[1] : args[0];
  for (const flag of V8_FLAGS.get(chosen) ?? []) process.getBuiltinModule('node:v8').setFlagsFromString(flag);
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (name === chosen) (await load()).define(command);
  }
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}
