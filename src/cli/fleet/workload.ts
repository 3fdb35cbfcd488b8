import { basename } from 'node:path';
import { withoutSettings } from '../../app/address.ts';
import { durationMs } from '../../audio/pcm.ts';
import type { Agent } from '../../conversation/agent.ts';
import { idSchema } from '../../conversation/manifest.ts';
import { systemClock } from '../../core/clock.ts';
import { quote, VoxpinError } from '../../core/errors.ts';
import type { Inputs } from '../../core/output-guard.ts';
import { dialectOf, serverOf } from '../../dialects/index.ts';
import { fill, type Plan } from '../../fleet/plan.ts';
import { counted } from '../../fleet/report/wording.ts';
import { inputsOf } from '../../profile/files.ts';
import type { Profile } from '../../profile/schema.ts';
import type { Scenario } from '../../rig/scenario/load.ts';
import type { SpeechStep } from '../../rig/speech-of.ts';
import type { Synthesiser } from '../../speech/engines.ts';
import type { Engines } from '../../speech/select.ts';
import { checkOption } from '../arguments.ts';
import { frameMsFrom, profileFrom } from '../device-options.ts';
import { withDialect } from '../dialect-options.ts';
import type { FleetOptions } from './options.ts';

export interface Workload extends Pick<Plan, 'questions' | 'scenario'> {
  readonly profile: Profile;
  readonly title: string;
  readonly inputs: Inputs;
  /** A scenario's scripted agent, for the stand-in. */
  readonly agent?: Agent;
}

/** Reads and checks everything that the devices will say, before any of them starts. */
export async function workloadFrom(options: FleetOptions): Promise<Workload> {
  const { wav = [], say = [], text = [] } = options;
  const given = await profileFrom({ profile: options.profile, dialect: options.dialect });
  if (options.scenario !== undefined) return scenarioWorkload(options.scenario, options, given);
  const profile = fleetProfile(given, options);
  const speech = await speechOfAll(
    [
      ...wav.map((value) => ({ kind: 'wav' as const, value })),
      ...say.map((value) => ({ kind: 'say' as const, value })),
    ],
    profile,
  );
  const names = [...wav.map((file) => basename(file)), ...[...say, ...text].map((words) => quote(words))];
  const title = names.length > 1 ? counted(names.length, 'question') : (names[0] ?? 'no questions');
  return { profile, title, inputs: [options.profile, ...wav, ...inputsOf(profile)], questions: [...speech, ...text] };
}

async function scenarioWorkload(file: string, options: FleetOptions, given: Profile): Promise<Workload> {
  const { loadScenario } = await import('../../rig/scenario/load.ts');
  const scenario = await loadScenario(file, process.env, {
    profile: options.profile === undefined ? undefined : given,
    dialect: options.dialect,
    foreign: (options.server ?? options.broker ?? options.agent ?? serverOf(given)) !== undefined,
  });
  const { steps, name } = scenario;
  const fault = steps.find(({ kind }) => kind === 'fault');
  if (fault) throw new VoxpinError('bad_file', `${file}:${fault.line}: a fleet causes no faults: use voxpin test`);
  const profile = fleetProfile(scenario.profile, options);
  const spoken = steps.filter((step) => step.kind === 'say' || step.kind === 'wav');
  const sounds = await speechOfAll(spoken, profile);
  const speech = new Map(spoken.map((step, place) => [step, sounds[place] as Int16Array]));
  const agent = await scriptedAgent(scenario);
  return {
    profile,
    title: `scenario ${quote(name)}`,
    inputs: [options.profile, ...scenario.inputs],
    questions: [],
    scenario: { steps, agent: scenario.agent, speech },
    agent,
  };
}

/** Each session has the whole script to itself. */
async function scriptedAgent({ agent }: Scenario): Promise<Agent | undefined> {
  const answers = agent?.answers;
  if (!answers) return undefined;
  const { createScriptedAgent } = await import('../../rig/scenario/scripted-agent.ts');
  const create = (): Agent => createScriptedAgent(answers, systemClock);
  return { ...create(), open: (info, caller) => create().open(info, caller) };
}

function fleetProfile(profile: Profile, options: FleetOptions): Profile {
  const { clientId, agentId = profile.agentId, devices, listen, mcp = false } = options;
  const lastId = fill(clientId, devices);
  checkOption('--client-id', idSchema, lastId);
  checkOption('--agent-id', idSchema, fill(agentId, devices, lastId));
  if (devices > 1 && fill(clientId, 1) === lastId) {
    throw new VoxpinError('usage', '--client-id needs {n}, as in fleet-{n}: devices with one id evict each other');
  }
  const frameMs = frameMsFrom(options) ?? profile.audio.frameMs;
  const placed = withDialect(profile, options);
  return {
    // Each then has an identity that follows from its client id.
    ...(devices > 1 ? withoutSettings(placed, dialectOf(placed).identityKeys) : placed),
    clientId,
    agentId,
    mcp,
    gpio: 'mock',
    // No sound reaches a virtual microphone, so a stream need not pause for a reply.
    audio: { ...profile.audio, listen, frameMs, echoCancelled: listen === 'open' || profile.audio.echoCancelled },
  };
}

async function speechOfAll(steps: readonly SpeechStep[], profile: Profile): Promise<Int16Array[]> {
  if (steps.length === 0) return [];
  const { speechOf } = await import('../../rig/speech-of.ts');
  // Recordings need no engine, whose code would stay in memory.
  let engines: Engines | undefined;
  const synthesise: Synthesiser['synthesise'] = async (text, signal) => {
    engines ??= await (await import('../../speech/select.ts')).openEngines(profile.speech);
    return engines.synthesiser.synthesise(text, signal);
  };
  const { utteranceMs } = profile.timeouts;
  try {
    const clips: Int16Array[] = [];
    for (const step of steps) {
      const clip = await speechOf(step, { synthesise });
      if (profile.audio.listen === 'push' && durationMs(clip.length) > utteranceMs) {
        const limit = `timeouts.utteranceMs, ${utteranceMs / 1000} s`;
        throw new VoxpinError('usage', `${quote(step.value)} is longer than ${limit}. Stream it with --listen open.`);
      }
      clips.push(clip);
    }
    return clips;
  } finally {
    await engines?.close();
  }
}
