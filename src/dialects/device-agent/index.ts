import type { Dialect } from '../../conversation/dialect.ts';
import type { Profile } from '../../profile/schema.ts';
import { deviceAgentSettingsSchema } from './settings.ts';

/** EMQX Device Agent: commands, state and typed questions over MQTT, and speech over a WebSocket. */
export const deviceAgent: Dialect<Profile> = {
  settings: deviceAgentSettingsSchema,
  identityKeys: ['deviceId'],
  loginKeys: ['voice'],
  addressKey: 'broker',
  keys: ['username', 'password', 'mqttVersion', 'keepAliveS', 'token'],
  faults: ['broker'],
  template: {
    yaml: `# From the console, under Connect device. Without broker, the platform and the agent run in the same process.
broker: \${DEVICE_AGENT_BROKER}
# username: \${MQTT_USERNAME}
# password: \${MQTT_PASSWORD}
device-agent:
  productId: \${DEVICE_AGENT_PRODUCT_ID}
  namespace: default
  voice: \${DEVICE_AGENT_VOICE}   # ws://HOST:3001/ws/voice. Remove it if the server has no voice.`,
    steps: [
      'Set DEVICE_AGENT_BROKER, DEVICE_AGENT_PRODUCT_ID and DEVICE_AGENT_VOICE to the values in the console.',
      'The console makes a Device Agent from the file that voxpin device-spec prints.',
    ],
  },
  device: async (profile, parts) => (await import('./device/channel.ts')).openChannel(profile, parts),
  probe: async (profile, clock) => (await import('./device/probe.ts')).probe(profile, clock),
  serve: async (agent, parts) => (await import('./server/serve.ts')).serveDeviceAgent(agent, parts),
  async sharedSound({ audio }) {
    const { encodeOnce } = await import('./voice-messages.ts');
    return { frameMs: audio.frameMs, encodeOnce };
  },
};
