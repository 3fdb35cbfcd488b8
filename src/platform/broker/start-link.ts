import { messageOf } from '../../core/errors.ts';
import type { Events } from '../../core/events.ts';
import type { Connection, Link, LinkListener } from '../../transport/mqtt/link.ts';

interface LinkUser extends Pick<LinkListener, 'message'> {
  readonly events: Events;
  /** As in `ServeParts`. */
  readonly startsOffline?: boolean;
  readonly connectOptions?: Parameters<Link['start']>[1];
  /** Subscribes to the devices, on each new connection. */
  up(connection: Connection): Promise<void>;
  /** Then starts optional parts, which a broker may refuse by disconnecting. False if the connection is gone. */
  startOptional?(connection: Connection): Promise<boolean>;
  down(): void;
  report(error: unknown): void;
}

/**
 * Starts a platform's link. Resolves once devices can be heard, and rejects at a failure before that, unless it
 * `startsOffline`. Later outages are reported, and the link reconnects by itself.
 */
export function startLink(link: Link, user: LinkUser): Promise<void> {
  const { events, startsOffline, up, startOptional, down, report, message } = user;
  return new Promise((resolve, reject) => {
    let subscribed = false;
    const fail = (error: unknown): void => {
      if (startsOffline) resolve();
      if (subscribed || startsOffline) report(error);
      else reject(error);
    };
    const subscribe = async (connection: Connection): Promise<void> => {
      try {
        await up(connection);
        subscribed = true;
        if (startOptional && !(await startOptional(connection))) return;
        events.report({ type: 'link', up: true, url: link.url, mqttVersion: connection.mqttVersion });
        resolve();
      } catch (error) {
        // The device meets every other failure itself, since it has the same broker and login.
        const problem = `the device cannot answer itself: ${messageOf(error)}`;
        if (startsOffline) events.report({ type: 'notice', message: problem });
        fail(error);
      }
    };
    const listener: LinkListener = {
      up: (connection) => void subscribe(connection),
      down(error) {
        down();
        fail(error);
      },
      refused: report,
      message,
    };
    link.start(listener, user.connectOptions);
  });
}
