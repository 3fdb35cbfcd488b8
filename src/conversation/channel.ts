import type { Emitter } from '../core/emitter.ts';
import type { VoxpinError } from '../core/errors.ts';
import type { Events } from '../core/events.ts';
import type { Command, CommandResult } from './command.ts';
import type { Entities } from './entities.ts';
import type { DeviceManifest } from './manifest.ts';
import type { Reply, Up } from './messages.ts';

/** What the other side of a channel takes. */
export interface Capabilities {
  readonly images: boolean;
  /** Whether it takes numbered frames of speech, the last of them marked `final`. */
  readonly marksEnds: boolean;
  /** The length to cut speech into. Without one, the microphone's chunks are sent as they come. */
  readonly frameMs?: number;
  /** Whether it is told when a reply begins to play, and when it has played. */
  readonly wantsPlayback?: boolean;
}

/** One message on the wire, described by its dialect so that nobody else parses it. */
export interface WireFrame {
  readonly way: 'up' | 'down';
  /** Its method or type, such as `textTalk` or `tts start`. */
  readonly name: string;
  /** What it travelled on, such as a topic or a socket's path. */
  readonly via: string;
  readonly bytes: number;
  /** Whether it carries sound. */
  readonly audio: boolean;
  /** Its text with any sound left out, or a few words on a binary message. */
  readonly text: string;
}

/** What tells a repeat of a message from a new one: both have the same `id` and `content`. */
export interface Identity {
  readonly id: unknown;
  readonly content?: unknown;
  /** The id names this one message for good, so a repeat is known whatever came between. */
  readonly unique?: boolean;
  /** The sender may use the id again once it has the answer. */
  readonly reusable?: boolean;
}

/** How a command or an Instruction arrived. The bridge decides from this whether it may move anything. */
export interface Delivery {
  /** An MCP client and a hub are outside the conversation, so their calls belong to no turn. */
  readonly source?: 'agent' | 'mcp' | 'hub';
  /** It is refused if this turn was abandoned. */
  readonly turn?: string;
  /** It may have been held up on the way for too long, and so is refused. */
  readonly stale?: boolean;
  /** For a transport that can deliver a message twice. Without one, a second message is a second order. */
  readonly identity?: Identity;
}

/** The bridge, as a channel sees it. */
export interface ChannelListener {
  /** The device's events. The channel reports `link` there. */
  readonly events: Events;
  /** Emit only while it is `observed`. */
  readonly wire: Emitter<WireFrame>;
  readonly entities: Entities;
  /** Whether an output that must not outlast the connection is away from its safe value. It changes with `actuator` events. */
  atRisk(): boolean;
  /** Whether a turn is under way. */
  busy(): boolean;

  /** Able to take a turn. A channel that dials on demand stays ready while its socket is closed. */
  ready(capabilities: Capabilities): void;
  /** The other side ended the session in good order. Open turns end, and the device is offline until `ready`. */
  ended(error: VoxpinError): void;
  /** An attempt to connect failed. As `ended`, and the error is reported, once for each outage. */
  failed(error: VoxpinError): void;
  /** A connection or a server that was there is gone. As `failed`, and outputs that must not outlast it go safe. */
  lost(error: VoxpinError): void;

  /** Something has come from the other side, which shows the pin guard that the link is alive. */
  alive(): void;
  /** In order. Without a turn it belongs to the latest. The bridge drops what belongs to an abandoned turn. */
  receive(reply: Reply<string | undefined>): void;
  /** Never rejects, and reports each refusal. The profile's commands have had their effect by the time it returns. */
  run(command: Command, delivery?: Delivery): Promise<CommandResult>;
  instruct(data: unknown, delivery?: Delivery): Promise<CommandResult>;
  /** The platform says whether it wants an answer to the reply that has just played, with no wake phrase before it. */
  expectAnswer(wanted: boolean): void;
  /** The platform stops the sound and the turns, as the user can. */
  interrupt(): void;
  /** A message was not understood or not allowed. It is reported, but a flood of them is not. */
  refused(error: unknown): void;
}

/** A device's end of a dialect. It dials or listens, and reconnects by itself. */
export interface DeviceChannel {
  /** The other side's address, safe to print. */
  readonly url: string;
  /** Messages that the transport knows were not delivered. */
  readonly undelivered: number;
  start(manifest: DeviceManifest, listener: ChannelListener): void;
  /** Called only while it is ready. Throwing a VoxpinError fails the turn. */
  send(message: Up): void;
  /** Drops the connection as a pulled cable would, and makes no attempt until it is restored. */
  setCut(cut: boolean): void;
  /** Sends what is in flight, within a time limit, and disconnects for good. */
  stop(): Promise<void>;
}
