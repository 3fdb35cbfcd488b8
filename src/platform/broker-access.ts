import type { AedesOptions, Client } from 'aedes';
import { quote, VoxpinError } from '../core/errors.ts';
import { tokenMatches } from '../core/http-guard.ts';
import type { BrokerUsers } from '../profile/platform-settings.ts';
import { idSchema } from '../protocol/topics.ts';

export interface Login {
  readonly username: string;
  readonly password: string;
}

export function isLogin(login: Login, username?: string, password?: Buffer): boolean {
  return username === login.username && tokenMatches(login.password, password?.toString());
}

/** Why `users` do not let a client in, if they do not. Its id decides its topics, so the id is part of the login. */
export function loginRefusal(
  users: BrokerUsers,
  clientId: string,
  username = '',
  password?: Buffer,
): string | undefined {
  const user = Object.hasOwn(users, username) ? users[username] : undefined;
  if (!user || !tokenMatches(user.password, password?.toString())) return 'wrong user name or password';
  const allowed = user.clientId ?? username;
  const fits = allowed.endsWith('*') ? clientId.startsWith(allowed.slice(0, -1)) : clientId === allowed;
  if (fits && idSchema.safeParse(clientId).success) return undefined;
  return `the user ${quote(username)} may not connect as ${quote(clientId)}: see its clientId in platform.users`;
}

/** Keeps every client but a trusted one to its own uplink and downlink, and from storing anything in the broker. */
export function topicRules(trusted: WeakSet<Client>): AedesOptions {
  return {
    preConnect(_client, packet, done) {
      // A kept session queues without limit, and aedes stores even the subscriptions that it has refused.
      packet.clean = true;
      done(null, true);
    },
    authorizePublish(client, packet, done) {
      const [root, , clientId, ...more] = packet.topic.split('/');
      const own = root === '$agent' && clientId === client?.id && more.length === 0;
      packet.retain = false;
      if (client && (own || trusted.has(client))) done();
      else done(new VoxpinError('forbidden', `it may not publish on ${quote(packet.topic)}`));
    },
    authorizeSubscribe(client, subscription, done) {
      const own = subscription.topic.startsWith(`$agent-client/${client.id}/`);
      done(null, own || trusted.has(client) ? subscription : null);
    },
  };
}
