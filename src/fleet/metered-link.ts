import type { Clock } from '../core/clock.ts';
import type { Greeting, LinkListener, PublishOptions } from '../link/link.ts';
import { MqttLink } from '../link/mqtt-link.ts';
import type { MqttSettings } from '../link/mqtt-options.ts';
import { isVoiceTalk } from '../protocol/voice-frame.ts';
import type { Tally } from './tally.ts';

/** A device's link, which also counts what passes. */
export class MeteredLink extends MqttLink {
  /** When the latest message came. */
  receivedAt = 0;
  readonly #clock: Clock;
  readonly #tally: Tally;

  constructor(settings: MqttSettings, clock: Clock, tally: Tally) {
    super(settings, clock);
    this.#clock = clock;
    this.#tally = tally;
  }

  override start(listener: LinkListener, greeting?: Greeting): void {
    const message: LinkListener['message'] = (received) => {
      this.#tally.counts.messagesReceived++;
      this.receivedAt = this.#clock.now();
      listener.message(received);
    };
    super.start({ ...listener, message }, greeting);
  }

  override publish(topic: string, payload: string, options?: PublishOptions): void {
    if (isVoiceTalk(payload)) this.#tally.counts.framesSent++;
    super.publish(topic, payload, options);
  }
}
