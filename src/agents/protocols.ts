import type { Agent } from '../conversation/agent.ts';
import { LOOPBACK } from '../core/addresses.ts';
import type { Clock } from '../core/clock.ts';
import type { Events } from '../core/events.ts';
import { checkBinding } from '../core/http-guard.ts';
import type { AgentSettings } from '../profile/agent-settings.ts';
import { assumingTools } from './carried-offer.ts';
import type { Endpoint, Serving } from './serving/endpoint.ts';
import { listen } from './serving/listener.ts';

/**
 * The client for someone's agent. It loads that protocol alone, and connects when it is first used.
 * `events` hears of faults that belong to no task.
 */
export async function connectAgent(settings: AgentSettings, clock: Clock, events?: Events): Promise<Agent> {
  switch (settings.protocol) {
    case 'ws': {
      const { url, token } = settings;
      const headers = { ...(token && { authorization: `Bearer ${token}` }), ...settings.headers };
      return (await import('./ws/client.ts')).createWsAgent({ url, headers }, clock, events);
    }
    case 'joyinside':
      return (await import('./joyinside/client.ts')).createJoyinsideAgent(settings, clock);
    case 'bailian':
      return (await import('./bailian/client.ts')).createBailianAgent(settings, clock);
    case 'dolphinx':
      return (await import('./dolphinx/client.ts')).createDolphinxAgent(settings, clock);
    case 'openai':
      return (await import('./openai/client.ts')).createOpenaiAgent(settings, clock);
  }
}

const HTTP_ENDPOINTS = {
  joyinside: async (serving) => (await import('./joyinside/server.ts')).createJoyinsideEndpoint(serving),
  bailian: async (serving) => (await import('./bailian/server.ts')).createBailianEndpoint(serving),
  dolphinx: async (serving) => (await import('./dolphinx/server.ts')).createDolphinxEndpoint(serving),
} satisfies Record<string, (serving: Serving) => Promise<Endpoint>>;

type HttpProtocol = keyof typeof HTTP_ENDPOINTS;
export type ServedProtocol = 'ws' | HttpProtocol;

export interface ServeOptions<P extends ServedProtocol>
  extends Pick<Serving, 'clock' | 'events' | 'token' | 'tokenName'>,
    Partial<Pick<Serving, 'tools' | 'allowFetch'>> {
  readonly port: number;
  /** Loopback by default. Any other address needs a `token`. */
  readonly host?: string;
  /** All by default. Only these are loaded. */
  readonly protocols?: readonly P[];
}

interface AgentServer<P extends ServedProtocol = ServedProtocol> {
  /** As `--agent` takes them. */
  readonly urls: Record<P, string>;
  /** Ends every session. The agent itself stays open. */
  close(): Promise<void>;
}

/** Exposes `agent` on one port, and reports a `listening` event for each protocol. */
export async function serveAgent<P extends ServedProtocol = ServedProtocol>(
  agent: Agent,
  { port, host = LOOPBACK, protocols, tools = [], allowFetch = [], ...shared }: ServeOptions<P>,
): Promise<AgentServer<P>> {
  const { token, events } = shared;
  checkBinding(host, token, 'set VOXPIN_AGENT_TOKEN');
  const wanted = (protocol: string): boolean => protocols?.includes(protocol as P) ?? true;
  const ws = wanted('ws')
    ? (await import('./ws/server.ts')).createWsEndpoint(assumingTools(agent, tools), shared)
    : undefined;
  const endpoints = new Map<string, Endpoint>();
  for (const [protocol, create] of Object.entries(HTTP_ENDPOINTS)) {
    if (wanted(protocol)) endpoints.set(protocol, await create({ ...shared, agent, tools, allowFetch }));
  }
  const router = endpoints.size > 0 ? await import('./serving/router.ts') : undefined;
  const listener = await listen({
    port,
    host,
    token,
    onRequest: router?.routerFor([...endpoints.values()]),
    onUpgrade: ws?.upgrade.bind(ws),
  });

  const urls: Record<string, string> = ws ? { ws: `ws://${listener.authority}` } : {};
  for (const [protocol, { path }] of endpoints) urls[protocol] = `http://${listener.authority}${path}`;
  for (const [service, url] of Object.entries(urls)) events.report({ type: 'listening', service, url });
  return {
    urls: urls as Record<P, string>,
    async close(): Promise<void> {
      const closed = listener.close();
      for (const endpoint of endpoints.values()) endpoint.close();
      await ws?.close();
      await closed;
    },
  };
}
