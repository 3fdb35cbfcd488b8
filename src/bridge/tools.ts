import type { Output } from '../hardware/actuator.ts';
import { type Range, rangeOf } from '../profile/actuator-values.ts';
import { actuatorsOf } from '../profile/hardware-schema.ts';
import type { Profile } from '../profile/schema.ts';
import type { Tool } from '../protocol/offer.ts';

type Described = Pick<Output, 'name' | 'range' | 'aliases' | 'description'>;

const NO_PARAMETERS: Tool['inputSchema'] = { type: 'object', properties: {} };

function valueParameter(range: Range | undefined): Tool['inputSchema'] {
  const value = range
    ? { type: 'number', minimum: range.min, maximum: range.max, description: `In ${range.unit}.` }
    : { type: 'boolean', description: 'True for on, false for off.' };
  return { type: 'object', properties: { value }, required: ['value'] };
}

function setTool({ name, range, aliases = [], description }: Described): Tool {
  const does = range ? `Sets the ${name}, from ${range.min} to ${range.max}.` : `Turns the ${name} on or off.`;
  return {
    name: `set_${name}`,
    description: description ? `${does} ${description}` : does,
    inputSchema: valueParameter(range),
    ...(aliases.length > 0 && { aliases: [...aliases] }),
  };
}

/** The commands that a device announces. The Bailian vocabularies are understood without being announced. */
export function toolsOf(profile: Profile, added: readonly Output[] = []): Tool[] {
  const declared = actuatorsOf(profile).map(([name, spec]): Described => ({ ...spec, name, range: rangeOf(spec) }));
  const ranges = new Map(declared.map(({ name, range }) => [name, range]));
  const readings = Object.keys(profile.inputs).filter((name) => profile.inputs[name]?.type === 'sensor');
  return [
    ...[...declared, ...added].map(setTool),
    {
      name: 'get_state',
      description: 'Reports the value of every actuator and sensor.',
      inputSchema: NO_PARAMETERS,
      ...(readings.length > 0 && { readings }),
    },
    ...Object.entries(profile.commands).map(([name, { set, to, forMs, phrases, description }]) => ({
      name,
      description:
        description ?? `Sets the ${set}${to === undefined ? '' : ` to ${to}`}${forMs ? ` for ${forMs} ms` : ''}.`,
      inputSchema: to === undefined ? valueParameter(ranges.get(set)) : NO_PARAMETERS,
      ...(phrases.length > 0 && { phrases }),
    })),
  ];
}
