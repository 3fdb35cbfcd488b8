import { randomBytes } from 'node:crypto';
import { Repeats } from '../../bridge/repeats.ts';
import type { Agent, Caller } from '../../conversation/agent.ts';
import type { CommandResult, DeviceState } from '../../conversation/command.ts';
import { sleep, systemClock } from '../../core/clock.ts';
import { describeValue } from '../../core/describe-event.ts';
import { VoxpinError } from '../../core/errors.ts';
import { Events } from '../../core/events.ts';
import { dialectOf } from '../../dialects/index.ts';
import type { Profile } from '../../profile/schema.ts';
import { summon } from '../targets/summon.ts';
import { type Difference, differences, Observer } from './observations.ts';
import { type Change, changesIn, describeChange, isOwnChange, TOLERANCE_MS } from './own-changes.ts';
import type { RecordedCall, RecordedTurn } from './recorded-turn.ts';
import { withoutSecrets } from './redact.ts';
import type { Play, ReplayContext } from './replay.ts';

/** Messages keep their pace, since the outputs may be real, but a longer pause is cut to this. */
const MAX_PAUSE_MS = 5000;

/** A device remembers the ids of commands, and would take a second replay for a repeat. An Instruction may hold one. */
function renewed<T>(value: T, prefix: string): T {
  const id = Object(value).commandRequestId;
  return id ? { ...value, commandRequestId: `${prefix}${id}`.slice(0, 256) } : value;
}

/** The ends of timers that the agent's commands in this turn set, where no pause is cut short on the way. */
function confirmable(turn: RecordedTurn): Change[] {
  const { events, stimuli } = turn;
  if (stimuli.some((each) => each.kind === 'offline' || (each.kind === 'call' && each.source !== 'agent'))) return [];
  return changesIn(turn).filter((change) => {
    const moves = events.filter((event) => event.type === 'actuator' && event.name === change.name);
    const setAt = moves.findLast((event) => !isOwnChange(event))?.at ?? Number.NEGATIVE_INFINITY;
    return change.at >= setAt && change.at - setAt <= MAX_PAUSE_MS;
  });
}

/**
 * Plays the agent's side at any device on `broker`, whose outputs move. Nothing makes such a device ask, so every
 * reply comes to it unasked, and only its answers to commands can be compared, and what it says of its outputs.
 */
export async function atBroker(profile: Profile, broker: string, context: ReplayContext): Promise<Play> {
  const { teardown, hide, signal } = context;
  const clock = systemClock;
  const prefix = `${randomBytes(4).toString('hex')}-`;
  const [recorded, replayed] = [new Observer(), new Observer()];
  const opened = new AbortController();
  let session: Caller | undefined;
  let lastAt: number | undefined;
  /** On the recording's time, so that a call which the recorded device took for a repeat is sent once. */
  const repeats = new Repeats(profile, { ...clock, now: () => lastAt ?? 0 });

  const agent: Agent = {
    hears: true,
    async open(_, caller) {
      session = caller;
      // The device is told of its session only after this has returned.
      setImmediate(() => opened.abort());
      const close = (): void => {
        if (session === caller) session = undefined;
      };
      return { send() {}, close };
    },
    async close() {},
  };
  const server = await dialectOf(profile).serve(agent, {
    profile,
    clock,
    events: new Events(clock),
    broker,
    only: true,
  });
  teardown.add(() => server.stop());
  await summon(server, profile, async (withinMs) => {
    await sleep(clock, withinMs, AbortSignal.any([signal, opened.signal]));
    return opened.signal.aborted || signal.aborted;
  });

  const device = (): Caller => {
    if (session) return session;
    throw new VoxpinError('link_lost', 'the session with the device was lost, and a message may have been too');
  };
  const paceTo = async (at: number): Promise<void> => {
    await sleep(clock, Math.min(MAX_PAUSE_MS + TOLERANCE_MS, at - (lastAt ?? at)), signal);
    lastAt = Math.max(lastAt ?? at, at);
  };
  const read = async (): Promise<DeviceState> => {
    const result = await device().run({ name: 'get_state', params: {} });
    return result?.ok ? result.state : {};
  };
  const renewTurn = (turn: string | undefined): string | undefined => turn && `${prefix}${turn}`.slice(0, 256);

  const run = async (call: RecordedCall): Promise<void> => {
    const { command, instruction, delivery, result } = call;
    const turn = renewTurn(delivery?.turn);
    let repeated = false;
    const first = async (): Promise<CommandResult> => (result ?? { ok: true, state: {} }) as CommandResult;
    await repeats.once(delivery?.identity, command, first, () => {
      repeated = true;
    });
    if (repeated) return;
    if (command) {
      const answer = await device().run(renewed(command, prefix), turn);
      if (!result) return;
      recorded.answered(call, result);
      // No answer is not a refusal.
      if (answer && (answer.ok || answer.code !== 'timeout')) replayed.answered(call, withoutSecrets(answer, hide));
      return;
    }
    device().emit({ type: 'instruction', turn, data: renewed(instruction, prefix) });
    // An Instruction gets no answer here, so the values that it set stand for one. Those that end are left to timers.
    const lasting = result?.ok ? Object.entries(result.state).filter(([name]) => !result.ends?.[name]) : [];
    if (lasting.length === 0) return;
    const now = await read();
    recorded.answered(call, { ok: true, state: Object.fromEntries(lasting) });
    replayed.answered(call, {
      ok: true,
      state: Object.fromEntries(Object.entries(now).filter(([name]) => lasting.some(([set]) => set === name))),
    });
  };

  /** Waits until a timer's change is due, and asks for the output's value. A device that does not tell is not judged. */
  const confirm = async (change: Change): Promise<Difference[]> => {
    await paceTo(change.at + TOLERANCE_MS);
    const value = (await read())[change.name];
    if (value === undefined || value === change.value) return [];
    const still = [`${change.name} is still ${describeValue(value)}`];
    return [{ kind: 'timer', recorded: [describeChange(change)], replayed: still }];
  };

  return async (turn) => {
    for (const stimulus of turn.stimuli) {
      if (stimulus.kind !== 'down' && (stimulus.kind !== 'call' || stimulus.source !== 'agent')) continue;
      await paceTo(stimulus.at);
      if (signal.aborted) return undefined;
      if (stimulus.kind === 'call') await run(stimulus);
      else if (stimulus.message)
        device().emit({ ...stimulus.message, turn: renewTurn(stimulus.message.turn ?? `at-${turn.at}`) as string });
    }
    const answers = recorded.take();
    const found = differences(answers, replayed.take(), ['answer']);
    for (const change of confirmable(turn)) found.push(...(await confirm(change)));
    return answers.length > 0 || found.length > 0 ? found : undefined;
  };
}
