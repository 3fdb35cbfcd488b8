import type { Agent } from '../../../conversation/agent.ts';
import type { ServeParts, Server } from '../../../conversation/server.ts';
import { Teardown } from '../../../core/teardown.ts';
import { openPlatformLink } from '../../../platform/broker/platform-link.ts';
import type { Profile } from '../../../profile/schema.ts';
import { deviceTopics } from './device-topics.ts';
import { Gateway } from './gateway.ts';

/** Resolves once devices can be heard, and rejects if the first connection fails. After that it reconnects by itself. */
export async function serve(agent: Agent, parts: ServeParts<Profile>): Promise<Server> {
  const { profile, clock, events, wire, startsOffline } = parts;
  const teardown = new Teardown();
  return teardown.guard(async () => {
    const broker = { topics: deviceTopics(profile), deviceClientId: profile.clientId };
    const { link, clientId, server } = await openPlatformLink(parts, broker, teardown);
    const only = parts.only ? profile : undefined;
    const settings = profile.platform;
    const gateway = new Gateway({
      link,
      clientId,
      agent,
      clock,
      events,
      settings,
      topics: profile,
      only,
      wire,
      startsOffline,
    });
    teardown.add(() => gateway.stop());
    await gateway.start();
    events.report({ type: 'listening', service: 'broker', url: link.url });
    return { ...server, summon: (force) => gateway.summon(profile, force), stop: () => teardown.run() };
  });
}
