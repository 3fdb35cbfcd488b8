import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { toolsOf } from '../../../bridge/tools.ts';
import type { Server } from '../../../conversation/server.ts';
import { type Endpoint, endpointOf, isLoopback, LOOPBACK } from '../../../core/addresses.ts';
import { sleep } from '../../../core/clock.ts';
import { messageOf, VoxpinError } from '../../../core/errors.ts';
import type { Events } from '../../../core/events.ts';
import { dialectOf } from '../../../dialects/index.ts';
import { Cable } from '../../faults/cable.ts';
import { offerServerFaults } from '../../faults/faulty-server.ts';
import type { RunContext } from '../../run-context.ts';
import { type StandInOptions, startStandIn } from '../../stand-in.ts';
import { summon } from '../summon.ts';
import { FirmwareSession } from './session.ts';
import { type FirmwareSpec, isRelayed } from './spec.ts';

/** Time for a board to boot and join its network. */
const SESSION_MS = 30_000;
/** A session may soon give way to another, as when a firmware goes on to offer its tools or to open its voice socket. */
const SETTLE_MS = 200;
const UNRESTARTED = 'the firmware shows no sign of having restarted: check what the reset or the flash does';

export interface PlatformOptions extends Pick<StandInOptions, 'profile' | 'agent' | 'voice' | 'network'> {
  readonly spec: FirmwareSpec;
  readonly events: Events;
  /** Hears what the dialect's server reports. */
  readonly serverEvents: Events;
  readonly watch: NonNullable<StandInOptions['watch']>;
}

/** This machine's address as a device sees it, from which the device may fetch its replies. Nothing is sent. */
async function addressTowards({ host, port }: Endpoint): Promise<string> {
  try {
    const { address, family } = await lookup(host);
    const socket = createSocket(family === 6 ? 'udp6' : 'udp4').unref();
    socket.connect(port, address);
    return await once(socket, 'connect')
      .then(() => socket.address().address)
      .finally(() => socket.close());
  } catch (cause) {
    throw new VoxpinError('unreachable', `cannot reach ${host}: ${messageOf(cause)}`, { cause });
  }
}

/** The stand-in as one firmware's platform, in whichever dialect, with a relay on the link where there can be one. */
export class FirmwarePlatform {
  readonly session: FirmwareSession;
  readonly #context: RunContext;
  readonly #options: PlatformOptions;
  readonly #cable: Cable | undefined;
  readonly #sessionMs: number;
  #server: Server | undefined;
  /** Where the relay leads. It resets every connection until this is known, and while the firmware restarts. */
  #far: Endpoint | undefined;
  #open = false;
  #muted = false;
  #address = '';

  constructor(context: RunContext, options: PlatformOptions) {
    const { spec, events, profile } = options;
    this.#context = context;
    this.#options = options;
    this.#sessionMs = spec.sessionMs ?? SESSION_MS;
    const far = (): Endpoint | undefined => (this.#open ? this.#far : undefined);
    // An outside broker cannot take the voice socket of a dialect that has one.
    const branch = spec.broker === undefined ? undefined : (first: Buffer) => this.#voiceEndpoint(first);
    this.#cable = isRelayed(spec) ? new Cable(far, branch) : undefined;
    this.session = new FirmwareSession({
      events,
      tools: toolsOf(profile),
      clientId: spec.clientId,
      connection: () => this.#cable?.latest && { socket: this.#cable.latest, url: this.#address },
    });
  }

  /** The firmware is let in by `connect`, `reconnect` or `restart`. */
  async start(): Promise<void> {
    const { teardown, traffic, faults } = this.#context;
    const { spec, profile, watch, network } = this.#options;
    const { listen, dial, broker } = spec;
    const cable = this.#cable;
    if (listen && broker && !isLoopback(listen.host) && isLoopback(endpointOf(broker).host) && !profile.username) {
      throw new VoxpinError(
        'usage',
        `will not open a broker of this machine to ${listen.host} unless the profile has a login for it`,
      );
    }
    teardown.add(() => cable?.stop());
    const relayPort = await cable?.start(listen, 'Stop what has it, or give --listen-on another');
    const { server } = await startStandIn(this.#context, {
      ...this.#options,
      events: this.#options.serverEvents,
      broker: dial ? `${profile.dialect}://${LOOPBACK}:${relayPort}` : broker,
      // The server's own rule on who may listen beyond this machine holds for the relay too.
      host: dial ? await addressTowards(dial) : listen?.host,
      network: network && { ...network, carry: (way, deliver) => this.#muted || network.carry(way, deliver) },
      relayPort,
      anyDevice: listen !== undefined && broker === undefined,
      watch: (agent) => this.session.admit(watch(agent)),
      wire: (frame) => {
        if (!this.#muted) traffic?.message(frame);
        if (frame.way === 'up') this.session.heard();
      },
    });
    this.#server = server;
    this.#far = dial ?? endpointOf(broker ?? server.url);
    const near = listen ? { ...listen, port: relayPort } : dial;
    this.#address = near ? `${near.host}:${near.port}` : server.url;
    if (cable) offerServerFaults(server, cable, this.#context);
    teardown.add(() => faults.heal());
  }

  /** Gets a session from a firmware that goes on running. A new relay has made it connect again already. */
  async connect(signal: AbortSignal): Promise<void> {
    const { spec, profile } = this.#options;
    this.#open = true;
    if (this.#cable || spec.onDemand) return;
    const remedy = 'If it opens one only when it connects, use --start reconnect, --reset or --listen-on';
    await summon(this.#server as Server, profile, (withinMs) => this.#opensWithin(withinMs, signal), remedy);
  }

  async reconnect(): Promise<void> {
    this.#open = true;
    if (this.#cable) return;
    const disconnect = this.#server?.disconnect;
    if (!disconnect)
      throw new VoxpinError('unsupported', 'this dialect cannot make a firmware reconnect: use --listen-on');
    this.session.restarts();
    await disconnect();
  }

  /** Runs a reset or a flash. The old firmware must not open a session meanwhile, which would pass for the new one's. */
  async restart(work: () => Promise<void>): Promise<void> {
    this.#open = false;
    this.session.restarts();
    if (dialectOf(this.#options.profile).addressKey === 'broker') {
      // A session on a broker outlives a reboot, and would take the firmware's first requests for repeats.
      this.#muted = true;
      this.session.end();
      this.#muted = false;
    }
    await work();
    this.#open = true;
  }

  /** Rejects unless the firmware has left the connection that it had before its latest reset or flash. */
  async verifyRestart(signal: AbortSignal): Promise<void> {
    // Only a session would show it, and firmware that waits to be woken opens none.
    if (!this.#cable && this.#options.spec.onDemand) return;
    const restarted = (): boolean => !this.session.unrestarted;
    if (restarted() || (await this.#context.timeline.next(restarted, this.#sessionMs, signal)) || signal.aborted)
      return;
    throw new VoxpinError('no_device', `after ${this.#sessionMs / 1000} s ${UNRESTARTED}`);
  }

  async untilSession(signal: AbortSignal): Promise<void> {
    if ((await this.#opensWithin(this.#sessionMs, signal)) || signal.aborted) return;
    const absent = `the firmware opened no session at ${this.#address} within ${this.#sessionMs / 1000} s`;
    throw new VoxpinError('no_device', `${absent}: ${this.#likelyCause()}`);
  }

  /** Resolves when a command would reach the firmware. */
  async untilSettled(signal: AbortSignal): Promise<void> {
    const { clock, timeline } = this.#context;
    await this.untilSession(signal);
    const youngForMs = Number(timeline.latest('session')?.at) + SETTLE_MS - clock.now();
    if (youngForMs > 0) await sleep(clock, youngForMs, signal);
    await this.untilSession(signal);
  }

  #voiceEndpoint(first: Buffer): Endpoint | undefined {
    const url = this.#server?.voiceUrl;
    return url && first.toString('latin1').startsWith(`GET ${new URL(url).pathname}`) ? endpointOf(url) : undefined;
  }

  #likelyCause(): string {
    const { spec, profile } = this.#options;
    if (this.#cable && this.session.unrestarted) return UNRESTARTED;
    if (this.#cable?.used !== false) {
      return (
        this.#context.timeline.latest('error')?.message ?? `check that its dialect is ${profile.dialect}, and its id`
      );
    }
    if (spec.dial) return 'it takes no connection there';
    const remedies = [
      ...(isLoopback(spec.listen?.host ?? '') ? ['another machine needs --listen-on 0.0.0.0:PORT'] : []),
      ...(spec.onDemand ? [] : ['firmware that connects only when it is woken needs --on-demand']),
    ];
    return ['nothing connected. Check the address that it was given', ...remedies].join('; ');
  }

  async #opensWithin(withinMs: number, signal: AbortSignal): Promise<boolean> {
    const up = (): boolean => this.session.up;
    return up() || (await this.#context.timeline.next(up, withinMs, signal)) || signal.aborted;
  }
}
