import { connect, createServer, type Socket } from 'node:net';
import { type Endpoint, LOOPBACK } from '../../core/addresses.ts';
import { listenOn } from '../../core/listen.ts';

type End = 'near' | 'far';
type Branch = (first: Buffer) => Endpoint | undefined;

function relay(from: Socket, to: Socket): void {
  from.on('data', (chunk) => to.write(chunk));
  from.on('error', () => to.destroy());
  from.on('close', () => to.end());
}

/** A TCP relay that can be cut or choked, so that a client meets the fault as it would on a network. */
export class Cable {
  /** Where new connections lead, or a port on loopback. Without either they are reset. */
  readonly #far: () => Endpoint | number | undefined;
  readonly #branch: Branch | undefined;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  /** Each socket, with the end that it reads from. */
  readonly #sockets = new Map<Socket, End>();
  #isCut = false;
  #choked: readonly End[] = [];
  #latest: Socket | undefined;
  #used = false;

  /** With `branch`, a connection waits for its first bytes, which may lead it elsewhere. */
  constructor(far: () => Endpoint | number | undefined, branch?: Branch) {
    this.#far = far;
    this.#branch = branch;
  }

  /** The near end of the latest connection, while it lasts. */
  get latest(): Socket | undefined {
    return this.#latest?.destroyed ? undefined : this.#latest;
  }

  /** Whether any connection has reached the far end. */
  get used(): boolean {
    return this.#used;
  }

  /** Gives the port. `remedy` says what to do when it is in use. */
  async start(at: Endpoint = { host: LOOPBACK, port: 0 }, remedy = ''): Promise<number> {
    return (await listenOn(this.#server, at, remedy)).port;
  }

  /** Ends the connections that there are, and takes new ones. */
  drop(): void {
    for (const socket of this.#sockets.keys()) socket.destroy();
  }

  cut(): void {
    this.#isCut = true;
    this.drop();
  }

  /** Nothing passes from these ends and nobody is told. What was sent meanwhile arrives after `mend`, if its connection has survived. */
  choke(from: readonly End[] = ['near', 'far']): void {
    this.#isCut = false;
    this.#choked = from;
    for (const [socket, end] of this.#sockets) if (from.includes(end)) socket.pause();
  }

  mend(): void {
    this.#isCut = false;
    this.#choked = [];
    for (const socket of this.#sockets.keys()) socket.resume();
  }

  async stop(): Promise<void> {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(near: Socket): void {
    const endpoint = this.#far();
    if (this.#isCut || endpoint === undefined) {
      near.resetAndDestroy();
      return;
    }
    this.#latest = near;
    const address = typeof endpoint === 'number' ? { host: LOOPBACK, port: endpoint } : endpoint;
    const branch = this.#branch;
    if (branch) near.once('data', (first) => this.#join(near, branch(first) ?? address).write(first));
    else this.#join(near, address);
    this.#hold(near, 'near');
  }

  /** Gives the far end. */
  #join(near: Socket, address: Endpoint): Socket {
    const far = connect({ ...address, noDelay: true }, () => {
      this.#used = true;
    });
    relay(near, far);
    relay(far, near);
    this.#hold(far, 'far');
    return far;
  }

  #hold(socket: Socket, end: End): void {
    this.#sockets.set(socket, end);
    socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
    if (this.#choked.includes(end)) socket.pause();
  }
}
