import * as z from 'zod';
import { DIALECT_NAMES } from '../../dialects/index.ts';
import { scalar } from '../../profile/hardware-schema.ts';
import { checkSchema, expectSchema, neverSchema, oneOf } from './expectation-schema.ts';
import { readingSchema } from './reading-rules.ts';
import { decibels, duration, share, shorthand, textMatch, words } from './values.ts';

const command = shorthand(
  'name',
  z.strictObject({
    name: words.describe("The command's name."),
    params: z.record(z.string(), z.unknown()).default({}).describe('Its parameters.'),
    commandRequestId: words.optional().describe('A command with the same id runs only once.'),
  }),
);

const faultKinds = {
  link: z
    .enum(['drop', 'black-hole', 'cut'])
    .describe("Drops the device's connection, lets nothing through it, or cuts it at the device as the panel does."),
  broker: z.literal('restart').describe('Stops the broker and starts it again.'),
  delay: duration.describe('Holds each message back this long.'),
  jitter: duration.describe('Holds each message back up to this much longer. Their order is kept.'),
  duplicate: share.describe('The share of messages that come twice.'),
  lose: share.describe('The share of messages that never come.'),
  agent: z.literal('dead').describe('The agent is told nothing and says nothing.'),
  agentDelay: duration.describe('Everything reaches the agent this much later.'),
  noise: decibels.describe('White noise in the microphone, at this signal-to-noise ratio.'),
  echo: share.describe("The share of the speaker's sound that reaches the microphone."),
};

export type FaultKind = keyof typeof faultKinds;
export const FAULT_KINDS = Object.keys(faultKinds) as FaultKind[];

const faultSchema = z
  .strictObject({
    ...faultKinds,
    way: z.enum(['up', 'down']).describe('Limits a fault of messages to those from the device, or those to it.'),
    for: duration.describe('How long it lasts. The next step does not wait for that.'),
  })
  .partial()
  .refine((fault) => FAULT_KINDS.some((kind) => kind in fault), {
    error: `needs one of ${FAULT_KINDS.join(', ')}`,
    when: ({ issues }) => issues.length === 0,
  });

const nothing = z.literal(true).nullable();

const program = z.union(
  [nothing, z.array(z.string()).min(1)],
  'must be empty, or a program and its arguments as a list, such as [esptool, run]',
);

export const START_MODES = ['reset', 'flash', 'reconnect'] as const;
export type StartMode = (typeof START_MODES)[number];

const kinds = {
  say: words.describe('Synthesises this text into the microphone.'),
  wav: words.describe('Plays this file into the microphone.'),
  type: words.describe('Sends this text.'),
  press: words.describe('Presses this button and lets it go.'),
  set: z
    .strictObject({ input: words.describe('A button or a sensor.'), value: scalar.describe('on or off.') })
    .describe('Sets an input and leaves it so.'),
  sensor: z
    .record(z.string(), readingSchema)
    .refine(
      (readings) => Object.keys(readings).length > 0,
      'needs a sensor and its reading, such as { temperature: 31 }',
    )
    .describe('Sets the readings of mock sensors, by name.'),
  command: command.describe('Sends the device a Command.'),
  instruction: z.json().describe('Sends the device an Instruction with this data.'),
  interrupt: nothing.describe('Stops the turn and its sound.'),
  write: z.string().describe("Writes this line to a firmware's serial port."),
  reset: program.describe('Resets a firmware, with this program or else that of --reset.'),
  flash: program.describe('Flashes a firmware, with this program or else that of --flash.'),
  fault: faultSchema.describe('Makes something go wrong.'),
  heal: nothing.describe('Ends every fault.'),
  wait: duration.describe('Lets time pass.'),
  expect: expectSchema.describe('Something must happen, in time.'),
  never: neverSchema.describe('Something must not have happened since the last action began, nor for a while yet.'),
  check: checkSchema.describe('Something must be so now.'),
};

export type StepKind = keyof typeof kinds;
const STEP_KINDS = Object.keys(kinds) as StepKind[];

const modifiers = z
  .strictObject({
    as: words.describe('Names the moment at which this step ends.'),
    from: words.describe('Counts this wait, expect or never from a named moment.'),
    bargeIn: z.boolean().describe('Speaks or types at once, without waiting for the device to finish its reply.'),
    local: z.boolean().describe('Hands the Command or Instruction to the device, as the panel does, also offline.'),
  })
  .partial();

/** A parsed step. Durations are in milliseconds. */
export type Step = z.output<typeof modifiers> &
  { [K in StepKind]: { readonly kind: K; readonly value: z.output<(typeof kinds)[K]> } }[StepKind];

/** A step that works a firmware's serial port, or runs a program on it. */
export type FixtureStep = Extract<Step, { kind: 'write' | 'reset' | 'flash' }>;
/** A step that states a fact. */
export type Assertion = Extract<Step, { kind: 'expect' | 'never' | 'check' }>;
/** A step that does something to the device. */
export type Action = Exclude<Step, Assertion | { kind: 'wait' }>;

export function isFixtureStep(step: Step): step is FixtureStep {
  return step.kind === 'write' || step.kind === 'reset' || step.kind === 'flash';
}

export function isAssertion(step: Step): step is Assertion {
  return step.kind === 'expect' || step.kind === 'never' || step.kind === 'check';
}

export function isAction(step: Step): step is Action {
  return step.kind !== 'wait' && !isAssertion(step);
}

export const stepSchema = z
  .strictObject({ ...kinds, ...modifiers.shape })
  .partial()
  .check(
    oneOf(STEP_KINDS, {
      from: ['wait', 'expect', 'never'],
      bargeIn: ['say', 'wav', 'type'],
      local: ['command', 'instruction'],
    }),
  )
  .transform(({ as, from, bargeIn, local, ...rest }) => {
    const kind = STEP_KINDS.find((key) => rest[key] !== undefined) as StepKind;
    return { kind, value: rest[kind], as, from, bargeIn, local } as Step;
  });

const answerSchema = z.strictObject({
  when: textMatch.optional().describe('The questions that get this answer. Without it, the answer is given once.'),
  delay: duration.optional().describe('How long the agent takes to begin.'),
  commands: z.array(command).default([]).describe('Commands to run, in order.'),
  instruction: z.json().optional().describe("An Instruction's data."),
  reply: z.string().optional().describe('The text to show and speak.'),
  fail: words.optional().describe('Ends the turn with this error message.'),
});

export const scriptSchema = z.strictObject({
  protocol: z
    .enum(['ws', 'joyinside', 'bailian', 'dolphinx'])
    .default('ws')
    .describe('The protocol between the platform and the agent.'),
  answers: z.array(answerSchema).optional().describe('Set answers. Without them, the local agent answers.'),
});

export const wiresSchema = z.record(z.string(), z.int().min(0).max(65_535));

export const scenarioSchema = z
  .strictObject({
    $schema: z.string().optional().describe('For editors.'),
    name: words.optional().describe("What the scenario shows. The file's name by default."),
    profile: words.optional().describe("The device's profile, relative to this file."),
    dialects: z
      .array(z.enum(DIALECT_NAMES))
      .min(1, 'needs at least one dialect')
      .optional()
      .describe('The dialects that it applies to. In any other it is reported as not run.'),
    seed: z.int().min(0).max(0xffff_ffff).default(1).describe('Makes the faults that are random repeatable.'),
    agent: scriptSchema.optional().describe('A scripted agent.'),
    start: z
      .enum(START_MODES)
      .optional()
      .describe('How other firmware is brought to a new session before the first step.'),
    wires: wiresSchema
      .default({})
      .describe('On a board: for an actuator or an input, the spare line that a jumper connects to its own.'),
    steps: z.array(stepSchema).min(1, 'needs at least one step'),
  })
  .meta({ title: 'Voxpin scenario' });

/** A scenario as it is written. */
export type ScenarioInput = z.input<typeof scenarioSchema>;
export type StepInput = z.input<typeof stepSchema>;
export type Fault = z.output<typeof faultSchema>;
export type Script = z.output<typeof scriptSchema>;
export type Wires = Readonly<z.output<typeof wiresSchema>>;
