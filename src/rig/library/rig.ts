import type * as z from 'zod';
import { type DeviceDescription, describeDevice } from '../../app/library/description.ts';
import type { DeviceState } from '../../conversation/command.ts';
import { VoxpinError } from '../../core/errors.ts';
import type { VoxpinEvent } from '../../core/events.ts';
import { type AgentSettings, agentSettingsSchema } from '../../profile/agent-settings.ts';
import { keyOf, type Problem, problemsOf, wording } from '../../profile/problems.ts';
import { RunContext } from '../run-context.ts';
import { explain } from '../scenario/explain.ts';
import { Player } from '../scenario/player.ts';
import type { Failure } from '../scenario/result.ts';
import { isAction, type ScenarioInput, type StepInput, scriptSchema, stepSchema } from '../scenario/schema.ts';
import { maySkip, openTarget } from '../targets/open-target.ts';

export interface RigOptions extends DeviceDescription {
  /** A script, as in a scenario, or the `protocol` and `url` of your own agent. By default the profile's, or the local one. */
  readonly agent?: ScenarioInput['agent'] | AgentSettings;
  readonly seed?: number;
  /** Skips no waits. Set it if code of yours keeps time by itself. */
  readonly realTime?: boolean;
  /** Lets the profile's commands run their programs. Otherwise such a command only checks its parameters. */
  readonly runPrograms?: boolean;
}

/** An emulated device with its broker, platform and agent. A step that does not pass rejects, with the events around it. */
export interface Rig {
  /** Carries out steps, written as in a scenario. */
  run(...steps: StepInput[]): Promise<void>;
  say(text: string): Promise<void>;
  type(text: string): Promise<void>;
  /** Sets a sensor's reading. Null makes it unknown. */
  sensor(name: string, value: number | null): Promise<void>;
  expect(expectation: NonNullable<StepInput['expect']>): Promise<void>;
  never(expectation: NonNullable<StepInput['never']>): Promise<void>;
  /** Every event so far. */
  readonly events: readonly VoxpinEvent[];
  /** The value of every actuator and sensor. */
  read(): Promise<DeviceState>;
  stop(): Promise<void>;
}

function refuse(problems: readonly Problem[]): never {
  const lines = problems.map(({ path, message }) => (path.length > 0 ? `${keyOf(path)}: ${message}` : message));
  throw new VoxpinError('usage', lines.join('\n'));
}

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input, { error: wording });
  return parsed.success ? parsed.data : refuse(parsed.error.issues.flatMap(problemsOf));
}

export async function startRig(options: RigOptions): Promise<Rig> {
  const described = await describeDevice(options);
  const { agent: given, seed = 1, realTime, runPrograms } = options;
  const chosen = given && ('url' in given ? parse(agentSettingsSchema, given) : parse(scriptSchema, given));
  const setup = {
    ...described,
    runPrograms,
    spec: { kind: 'emulated' },
    agent: chosen ?? described.profile.agent,
  } as const;
  const context = new RunContext({ skips: !realTime && maySkip(setup), seed });
  const { clock, teardown, timeline } = context;
  const startedAt = clock.now();
  const stopping = new AbortController();
  const target = await teardown.guard(() => openTarget(context, setup, stopping.signal));
  const player = new Player(target, stopping.signal, chosen && !('url' in chosen) ? chosen : undefined);
  const fail = (code: 'step_failed' | 'step_error', failure: Failure): never => {
    throw new VoxpinError(code, explain(failure, startedAt).join('\n'));
  };
  /** A refusal may be expected by a later call, so it counts only at the next action or the stop. */
  const failOnUnexpected = (): void => {
    const unexpected = player.unexpectedFailure();
    if (unexpected) fail('step_failed', unexpected.failure);
  };

  const play = async (inputs: readonly StepInput[]): Promise<void> => {
    for (const step of inputs.map((input) => parse(stepSchema, input))) {
      const problems = [...target.validator.problemsOf(step, player.moments)];
      if (problems.length > 0) refuse(problems);
      if (isAction(step)) failOnUnexpected();
      const { outcome, failure } = (await player.prepare(step)) ?? (await context.skipping(() => player.play(step)));
      if (!failure) continue;
      // One rejection is enough for one action.
      player.unexpectedFailure();
      fail(outcome === 'failed' ? 'step_failed' : 'step_error', failure);
    }
  };
  let last: Promise<unknown> = Promise.resolve();
  /** Steps keep their order even where a caller does not wait for each. */
  const run = (...inputs: StepInput[]): Promise<void> => {
    const played = last.then(() => play(inputs));
    last = played.catch(() => {});
    return played;
  };
  return {
    run,
    say: (say) => run({ say }),
    type: (type) => run({ type }),
    sensor: (name, value) => run({ sensor: { [name]: value } }),
    expect: (expect) => run({ expect }),
    never: (never) => run({ never }),
    get events() {
      return timeline.entries.map(({ event }) => event);
    },
    read: () => target.read(),
    async stop() {
      stopping.abort();
      await last;
      try {
        failOnUnexpected();
      } finally {
        await teardown.run();
      }
    },
  };
}
