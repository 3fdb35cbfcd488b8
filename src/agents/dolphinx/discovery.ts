import { quote, VoxpinError } from '../../core/errors.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { type Bus, busErrorOf } from './bus.ts';
import { ACTIVE, agentInfo, selectableLlmInfo, skillInfo } from './structures.ts';

const agent = agentInfo.pick({ agentId: true, agentName: true, status: true });
const llm = selectableLlmInfo
  .pick({ name: true, model: true })
  .partial()
  .extend(selectableLlmInfo.pick({ llmConfigId: true }).shape);
const skill = skillInfo.pick({ name: true, userInvocable: true }).partial({ userInvocable: true });

export interface Choice {
  readonly agentId: string;
  /** Absent for the agent's own default. */
  readonly llmConfigId: string | undefined;
}

/** Turns the names in the settings into the service's ids. A name that it lacks is an error listing those it has. */
export async function discover(bus: Bus, { agentName, model, skills }: SettingsOf<'dolphinx'>): Promise<Choice> {
  const { agentId } = await find('active agent', agentName, bus.list('agent.accessible', agent), (item) =>
    item.status === ACTIVE ? [item.agentName, item.agentId] : [],
  );
  const chosen =
    model === undefined
      ? undefined
      : await find('model', model, bus.list('agent.llm.selectable', llm, { id: agentId }), (item) => [
          item.name ?? item.llmConfigId,
          item.llmConfigId,
          item.model,
        ]);
  try {
    for (const name of skills ?? []) {
      await find('skill that a user may load', name, bus.list('skill.list', skill), (item) =>
        item.userInvocable === false ? [] : [item.name],
      );
    }
  } catch (error) {
    // A user may be allowed to load skills and not to list them.
    if (busErrorOf(error)?.code !== 'BUS_PERMISSION_DENIED') throw error;
  }
  return { agentId, llmConfigId: chosen?.llmConfigId };
}

/** The first item that goes by the `wanted` name, or by any if none is wanted. An item with no names is not on offer. */
async function find<T>(
  kind: string,
  wanted: string | undefined,
  items: AsyncIterable<T>,
  namesOf: (item: T) => (string | undefined)[],
): Promise<T> {
  const others: unknown[] = [];
  for await (const item of items) {
    const names = namesOf(item);
    if (names.length === 0) continue;
    if (wanted === undefined || names.includes(wanted)) return item;
    others.push(names[0]);
  }
  const which = wanted === undefined ? '' : ` called ${quote(wanted)}; it has ${quote(others, 300)}`;
  throw new VoxpinError('not_found', `DolphinX has no ${kind}${which}`);
}
