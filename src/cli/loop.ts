import { type Command, Option } from 'commander';
import { systemClock } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import type { Events } from '../core/events.ts';
import { type AgentSettings, agentSettingsSchema, parseAgentTarget } from '../profile/agent-settings.ts';
import type { Profile } from '../profile/schema.ts';
import type { Loop, LoopOptions } from '../rig/loop.ts';

export interface LoopArguments {
  readonly agent?: string;
  readonly echo?: boolean;
  readonly recognise?: boolean;
}

export function addLoopOptions(command: Command): Command {
  return command
    .option('--agent <protocol=url>', "the stand-in's agent: ws, joyinside, bailian, dolphinx or openai")
    .addOption(new Option('--echo', 'use an agent that gives back what it is sent').conflicts(['agent', 'recognise']))
    .option('--recognise', 'send a ws agent recognised text in place of audio');
}

/** The profile's secrets go only to the server that the profile names, whatever `--agent` says. */
function namedAgent(target: string | undefined, { agent }: Profile): AgentSettings | undefined {
  if (target === undefined) return agent;
  const named = parseAgentTarget(target);
  const same = agent?.protocol === named.protocol && new URL(agent.url).origin === new URL(named.url).origin;
  return same ? { ...agent, url: named.url } : named;
}

function withToken(agent: AgentSettings | undefined): AgentSettings | undefined {
  const token = process.env.VOXPIN_AGENT_TOKEN;
  if (!agent || !token || agent.token) return agent;
  const parsed = agentSettingsSchema.safeParse({ ...agent, token });
  if (!parsed.success) throw new VoxpinError('usage', `VOXPIN_AGENT_TOKEN ${parsed.error.issues[0]?.message}`);
  return parsed.data;
}

/** The agent that `--agent` or else the profile names, with the environment's token if it has none. */
export function agentFrom(target: string | undefined, profile: Profile): AgentSettings | undefined {
  return withToken(namedAgent(target, profile));
}

/**
 * Starts the loop that the options, the profile and the environment describe, on a free port unless `where` says.
 * On an outside broker it serves only the profile's device, unless `everyone` is set.
 */
export async function startLoopFrom(
  { agent: target, echo, recognise }: LoopArguments,
  profile: Profile,
  events: Events,
  { everyone, ...where }: Pick<LoopOptions, 'port' | 'host' | 'broker'> & { everyone?: boolean } = {},
): Promise<Loop> {
  const agent = echo ? undefined : agentFrom(target, profile);
  const platform = { ...profile.platform, ...(recognise && { recognise }) };
  const only = where.broker && !everyone ? profile : undefined;
  const { startLoop } = await import('../rig/loop.ts');
  return startLoop({ ...where, only, clock: systemClock, events, agent, echo, speech: profile.speech, platform });
}
