import { messageOf, VoxpinError } from '../../core/errors.ts';
import { describeRelease } from './installed.ts';
import type { Site } from './site.ts';
import type { Health } from './systemd.ts';

/** Makes `release` the current one, running and enabled, or puts everything back as it was and throws. */
export async function switchTo(site: Site, release: string, health: Health): Promise<void> {
  const { systemd } = site;
  const [before, earlier] = [site.release('current'), site.release('previous')];
  const changing = release !== before;
  // The old release stops under its own unit, and leaves its own outputs safe.
  const wasRunning = changing && (await systemd?.stop());
  const startedAt = new Date();
  const fault = await activate(site, release, before, health).catch(messageOf);
  if (fault === undefined) {
    site.enable();
    if (!systemd) site.say('The service is enabled, and starts when the board boots');
    else site.say(`Healthy: ${(await systemd.state()).status}`);
    return;
  }

  if (changing || !site.enabled) await systemd?.stop();
  for (const line of (await systemd?.logSince(startedAt)) ?? []) site.say(`  | ${line}`);
  const failure = (outcome: string): VoxpinError =>
    new VoxpinError('unhealthy', `the service is not healthy: ${fault}. ${outcome}`);
  if (!changing) throw failure('Nothing was changed.');
  if (!before) {
    throw failure(
      'It is installed, but stopped and not enabled. On the board, try: sudo voxpin doctor --profile /etc/voxpin/profile.yaml',
    );
  }
  site.point('current', before);
  site.point('previous', earlier);
  await systemd?.reload();
  const oldFault = wasRunning ? await systemd?.start({ ...health, allowOffline: true }) : undefined;
  const state = !wasRunning ? '' : oldFault ? `, but ${oldFault}` : ', which is running again';
  throw failure(`Rolled back to ${describeRelease(before)}${state}.`);
}

async function activate(
  site: Site,
  release: string,
  before: string | undefined,
  health: Health,
): Promise<string | undefined> {
  if (release !== before) {
    // First, so that after a power cut at any point a rollback finds the release that worked.
    site.point('previous', before);
    site.point('current', release);
  }
  await site.link();
  if (site.systemd) site.say('Checking its health');
  return site.systemd?.start(health);
}
