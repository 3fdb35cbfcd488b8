import { randomBytes } from 'node:crypto';
import type { Agent } from '../agents/agent.ts';
import { createEchoAgent } from '../agents/echo.ts';
import { withHearing } from '../agents/hearing.ts';
import { createLocalAgent } from '../agents/local/agent.ts';
import { connectAgent, serveAgent } from '../agents/protocols.ts';
import type { Clock } from '../core/clock.ts';
import { Events } from '../core/events.ts';
import { MqttLink } from '../link/mqtt-link.ts';
import type { MqttSettings } from '../link/mqtt-options.ts';
import { startPlatform } from '../platform/platform.ts';
import type { AgentSettings } from '../profile/agent-settings.ts';
import type { PlatformSettings } from '../profile/platform-settings.ts';
import type { SpeechSettings } from '../profile/speech-settings.ts';
import type { Address } from '../protocol/topics.ts';
import type { Recogniser, Synthesiser } from '../speech/engines.ts';
import { openEngines } from '../speech/select.ts';

type BrokerSettings = Omit<MqttSettings, 'clientId'>;

export interface LoopOptions {
  readonly clock: Clock;
  readonly events: Events;
  /** The embedded broker's port, a free one by default, and its address. */
  readonly port?: number;
  readonly host?: string;
  /** An outside broker, in place of the embedded one. */
  readonly broker?: string | BrokerSettings;
  /** Serves this one device and leaves an outside broker's others to their own platform. */
  readonly only?: Address;
  /** In place of the local agent. An Agent that is given stays the caller's to close. */
  readonly agent?: AgentSettings | Agent;
  /** Makes the local agent give back what it is sent. */
  readonly echo?: boolean;
  readonly speech?: SpeechSettings;
  readonly platform?: Partial<PlatformSettings>;
}

export interface Loop {
  readonly brokerUrl: string;
  readonly recogniser: Recogniser;
  readonly synthesiser: Synthesiser;
  stop(): Promise<void>;
}

/** Adds a step to the loop's stop. Steps run last first. */
type Defer = (step: () => Promise<void>) => void;

/** Everything that a device talks to, in this process and over real sockets: broker, platform and agent. */
export async function startLoop(options: LoopOptions): Promise<Loop> {
  const { clock, events, only, platform: settings } = options;
  const steps: (() => Promise<void>)[] = [];
  const defer: Defer = (step) => steps.unshift(step);
  const stop = async (): Promise<void> => {
    for (const step of steps.splice(0)) await step();
  };
  try {
    const { recogniser, synthesiser, close } = await openEngines(options.speech, clock);
    defer(close);
    // A voice that cannot start says so to the first reply that needs it.
    if (!options.echo) synthesiser.prepare().catch(() => {});
    const agent = await openAgent(options, recogniser, defer);
    const broker = await openBroker(options, defer);
    // Nobody can guess it, so nobody can take the platform's connection over.
    const clientId = `voxpin-${randomBytes(8).toString('hex')}`;
    const link = new MqttLink({ ...broker, clientId }, clock);
    const platform = await startPlatform({
      link,
      clientId,
      agent,
      recogniser,
      synthesiser,
      clock,
      events,
      settings,
      only,
    });
    defer(() => platform.stop());
    events.report({ type: 'listening', service: 'broker', url: link.url });
    return { brokerUrl: broker.broker, recogniser, synthesiser, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function openAgent(options: LoopOptions, recogniser: Recogniser, defer: Defer): Promise<Agent> {
  const { agent, clock, events } = options;
  if (agent && 'open' in agent) return agent;
  const client = await connectAgent(agent ?? (await serveLocalAgent(options, recogniser, defer)), clock, events);
  defer(() => client.close());
  return client;
}

async function serveLocalAgent(options: LoopOptions, recogniser: Recogniser, defer: Defer): Promise<AgentSettings> {
  const { clock, events, echo } = options;
  const agent = echo ? createEchoAgent() : withHearing(createLocalAgent(), recogniser, clock);
  defer(() => agent.close());
  // The platform reports each session and failure already.
  const server = await serveAgent(agent, { port: 0, protocols: ['ws'], clock, events: new Events(clock) });
  defer(() => server.close());
  events.report({ type: 'listening', service: 'ws', url: server.urls.ws });
  return { protocol: 'ws', url: server.urls.ws };
}

async function openBroker(options: LoopOptions, defer: Defer): Promise<BrokerSettings> {
  const { broker, port = 0, host, platform, events } = options;
  if (broker !== undefined) return typeof broker === 'string' ? { broker } : broker;
  const { startBroker } = await import('../platform/broker.ts');
  const { url, platformLogin, stop } = await startBroker({ port, host, users: platform?.users, events });
  defer(stop);
  return { broker: url, ...platformLogin, mqttVersion: '3.1.1' };
}
