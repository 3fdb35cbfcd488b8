import type { DeviceChannel } from '../../conversation/channel.ts';
import type { Clock } from '../../core/clock.ts';
import { emqxChannel } from '../../dialects/emqx/device/open.ts';
import type { Profile } from '../../profile/schema.ts';
import type { Message, PublishOptions } from '../../transport/mqtt/link.ts';
import { MqttLink } from '../../transport/mqtt/mqtt-link.ts';
import type { MqttSettings } from '../../transport/mqtt/mqtt-options.ts';
import { mqttSettingsOf } from '../../transport/mqtt/open-link.ts';
import type { WireMeter } from '../wire-meter.ts';
import { openLeanClient } from './client.ts';
import { isLatestFrame, parseFrameJson, voiceTalkWriter } from './frame-json.ts';

const FRAME_JSON = { parse: parseFrameJson, voiceTalkWriter };

/** It counts for itself, since describing each message for `device.wire` would cost more than sending it. */
class MeteredLink extends MqttLink {
  readonly #meter: WireMeter;

  constructor(settings: MqttSettings, clock: Clock, meter: WireMeter) {
    super({ ...settings, heartbeat: false }, clock, openLeanClient);
    this.#meter = meter;
  }

  protected override deliver(message: Message): void {
    this.#meter.received();
    super.deliver(message);
  }

  override publish(topic: string, payload: string, options?: PublishOptions): void {
    if (isLatestFrame(payload)) this.#meter.sentFrame();
    super.publish(topic, payload, options);
  }
}

/** The emqx dialect's channel for less CPU. It sends the same bytes, but rests on the internals of MQTT.js. */
export async function openLeanChannel(
  profile: Profile,
  url: string,
  clock: Clock,
  meter: WireMeter,
): Promise<DeviceChannel> {
  return emqxChannel(profile, new MeteredLink(await mqttSettingsOf(profile, url), clock, meter), clock, FRAME_JSON);
}
