import type { Agent } from '../conversation/agent.ts';
import { commandReplySchema, type DeviceState } from '../conversation/command.ts';
import type { DeviceManifest, Tool } from '../conversation/manifest.ts';
import { ACCEPTANCE, type Offer, offerSchema } from '../protocol/offer.ts';
import { parseJson, parseWith } from '../transport/json-rpc.ts';
import { jsonOf } from './loose-json.ts';
import type { Turn } from './turn-based.ts';

type Params = Record<string, unknown>;

/**
 * JoyInside and Bailian have no field for a device's tools, but each has a free-form map. This is the device's own map with
 * its offer added under `voxpin`, as a JSON string, since an agent may well read the map as one of strings.
 */
export function packOffer({ tools, context: { params, ...context } }: DeviceManifest): Params {
  return { ...params, voxpin: JSON.stringify({ ...ACCEPTANCE, tools, context }) };
}

/**
 * JoyInside carries no result back, so its agent cannot ask for a reading. For a device with numeric sensors this
 * gives its state under `voxpin_state`, to add to the map of each request.
 */
export async function packState({ tools }: DeviceManifest, turn: Turn): Promise<Params> {
  if (!tools.some(({ readingUnits }) => readingUnits)) return {};
  const result = await turn.run({ name: 'get_state', params: {} });
  return result?.ok ? { voxpin_state: JSON.stringify(result.state) } : {};
}

export function unpackState(map: Params | null | undefined): DeviceState | undefined {
  const packed = map?.voxpin_state;
  return typeof packed === 'string' ? commandReplySchema.shape.state.parse(jsonOf(packed)) : undefined;
}

/** Splits such a map into the offer, if it holds one, and the rest. */
export function unpackOffer(map: Params | null | undefined): { offer?: Offer; params?: Params } {
  const { voxpin, voxpin_state: _, ...rest } = map ?? {};
  const params = Object.keys(rest).length > 0 ? rest : undefined;
  if (voxpin === undefined) return { params };
  const value = typeof voxpin === 'string' ? parseJson(voxpin) : voxpin;
  return { offer: parseWith(offerSchema, value, 'bad_params', 'voxpin'), params };
}

/** Gives `agent` these tools for each device that announces none, which is every device behind a vendor's platform. */
export function assumingTools(agent: Agent, tools: readonly Tool[]): Agent {
  return {
    hears: agent.hears,
    open: (info, caller) => agent.open(info.tools.length > 0 ? info : { ...info, tools }, caller),
    close: () => agent.close(),
  };
}
