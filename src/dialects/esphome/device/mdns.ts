import type { EventEmitter } from 'node:events';
import { networkInterfaces } from 'node:os';
import { Bonjour } from 'bonjour-service';
import type { Endpoint } from '../../../core/addresses.ts';
import { Timer } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { NOISE_PROTOCOL } from '../noise.ts';
import { ESPHOME_VERSION } from './identity.ts';
import type { ListenerParts } from './listener.ts';

/** A board may get its address after the device has started, or be given another. */
const ADDRESS_CHECK_MS = 10_000;

function addresses(): string {
  return String(Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address)));
}

/** Announces the device as Home Assistant's discovery expects, until the result is called. */
export function announce({ host, port }: Endpoint, { identity, clock, events }: ListenerParts): () => Promise<void> {
  const { name, friendlyName, mac } = identity;
  const txt = {
    mac: mac.replaceAll(':', '').toLowerCase(),
    friendly_name: friendlyName,
    version: ESPHOME_VERSION,
    platform: 'Host',
    api_encryption: NOISE_PROTOCOL,
  };
  let reported = false;
  const failed = (error: unknown): void => {
    const message = `mDNS failed, so add the device to Home Assistant by its address: ${messageOf(error)}`;
    if (!reported) events.report({ type: 'notice', message });
    reported = true;
  };
  const bonjour = new Bonjour({}, failed);
  // The library leaves the errors of its socket to crash the process.
  (bonjour as unknown as { server: { mdns: EventEmitter } }).server.mdns.on('error', failed);
  const withdraw = (): Promise<void> => new Promise((resolve) => bonjour.unpublishAll(resolve));

  const timer = new Timer(clock);
  let announced: string | undefined;
  const check = (): void => {
    timer.set(ADDRESS_CHECK_MS, check);
    if (addresses() === announced) return;
    announced = addresses();
    void withdraw();
    const service = bonjour.publish({
      name,
      type: 'esphomelib',
      host: `${name}.local`,
      port,
      txt,
      disableIPv6: host === '0.0.0.0',
    });
    // The library names every address of the machine, also those on which nothing listens.
    const records = service
      .records()
      .filter(({ type, data }) => !type.startsWith('A') || ['0.0.0.0', '::', data].includes(host));
    service.records = () => records.map((record) => ({ ...record }));
  };
  check();
  return async () => {
    timer.clear();
    await withdraw();
    bonjour.destroy();
  };
}
