import { quote, VoxpinError } from '../../core/errors.ts';
import { ACTIVE, type AgentInfo, type LlmResponse, type SelectableLlmInfo, type SkillInfo } from './structures.ts';

/* What our server has to choose from. */

export const AGENT: AgentInfo = {
  agentId: 'agent_voxpin',
  agentName: 'Voxpin',
  description: "Answers a voice device's user, and calls the device's tools.",
  status: ACTIVE,
  statusName: 'ACTIVE',
  myPermission: 'AGENT_INVOKE',
};

const LOCAL: SelectableLlmInfo = {
  llmConfigId: 'llm_local',
  name: 'local',
  model: 'voxpin-local',
  capability: 'chat',
  contextWindow: null,
  source: 'agent',
  isAgentDefault: true,
  participatesInFallback: true,
  fallbackPriority: 0,
};

/** Always down, so that a client's handling of a fallback can be tried. */
const UNAVAILABLE: SelectableLlmInfo = {
  ...LOCAL,
  llmConfigId: 'llm_unavailable',
  name: 'unavailable',
  model: 'voxpin-unavailable',
  source: 'user',
  isAgentDefault: false,
  participatesInFallback: false,
  fallbackPriority: null,
};

export const MODELS = [LOCAL, UNAVAILABLE];

export const SKILLS: readonly SkillInfo[] = [
  {
    skillId: 'skill_device_control',
    name: 'device-control',
    displayName: 'Device control',
    description: "Switches, sets and reports the device's outputs. It is always loaded.",
    license: 'MIT',
    compatibility: '',
    argumentHint: '',
    disableModelInvocation: false,
    userInvocable: true,
    hasInstruction: false,
    category: 'device',
    version: '1.0.0',
    metadata: {},
  },
];

export function requireAgent(agentId: string | undefined): void {
  if (agentId !== AGENT.agentId) {
    throw new VoxpinError('agent_not_found', `there is no agent ${quote(agentId)}: the only one is ${AGENT.agentId}`);
  }
}

/** The id itself, or the default's for none. */
export function requireModel(llmConfigId: string | undefined): string {
  if (llmConfigId && !MODELS.some((model) => model.llmConfigId === llmConfigId)) {
    throw new VoxpinError('not_found', `there is no LLM configuration ${quote(llmConfigId)}`);
  }
  return llmConfigId || LOCAL.llmConfigId;
}

export function requireSkills(names: readonly string[] = []): void {
  const unknown = names.find((name) => !SKILLS.some((skill) => skill.name === name));
  if (unknown !== undefined) throw new VoxpinError('not_found', `there is no skill ${quote(unknown)}`);
}

/** Which model answers a request for `requestedLlmConfigId`, and why. */
export function answeringModel(requestedLlmConfigId: string): Pick<LlmResponse, 'model' | 'llmConfigId' | 'metadata'> {
  const fallbackApplied = requestedLlmConfigId !== LOCAL.llmConfigId;
  const cause = fallbackApplied && {
    fallbackFromLlmConfigId: requestedLlmConfigId,
    fallbackReason: 'this model is always unavailable',
    fallbackStatusCode: 503,
  };
  const { model, llmConfigId } = LOCAL;
  return { model, llmConfigId, metadata: { requestedLlmConfigId, fallbackApplied, ...cause } };
}
