import type { AgentCard } from '@a2a-js/sdk';
import type { Serving } from '../serving/endpoint.ts';
import { PROTOCOL_EXTENSION } from './schema.ts';

/** The card is public, so it says nothing of the device. */
export function cardFor(url: string, { token }: Serving): AgentCard {
  return {
    protocolVersion: '0.2.5',
    name: 'Voxpin',
    description: "Answers a voice device's user, and sends the device commands.",
    version: '1.0.0',
    url,
    capabilities: { streaming: true, pushNotifications: false, extensions: [{ uri: PROTOCOL_EXTENSION }] },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [
      {
        id: 'device-control',
        name: 'Device control',
        description: "Switches, sets and reports the device's outputs.",
        tags: ['device', 'control'],
        examples: ['turn on the light', 'set the volume to 40'],
      },
    ],
    ...(token && {
      securitySchemes: { apiKey: { type: 'apiKey', in: 'header', name: 'X-API-KEY' } },
      security: [{ apiKey: [] }],
    }),
  };
}
