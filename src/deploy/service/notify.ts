import koffi from 'koffi';

/** From <sys/socket.h>. They are the same on arm, arm64 and x64. */
const AF_UNIX = 1;
const SOCK_DGRAM = 2;
const SOCK_CLOEXEC = 0x80000;

/**
 * Gives a function that does what `sd_notify` does: it sends one datagram to the Unix socket that `NOTIFY_SOCKET` names.
 * Node cannot open such a socket, and libsystemd would bring six more libraries into the device.
 */
export function openNotify(socketName: string | undefined): (message: string) => void {
  if (!socketName) return () => {};
  const libc = koffi.load('libc.so.6');
  const fd = libc.func('int socket(int domain, int type, int protocol)')(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const sendto = libc.func('long sendto(int fd, void *data, size_t size, int flags, void *to, uint32_t toSize)');
  // A `sockaddr_un`. A name that starts with @ is in the abstract namespace.
  const address = Buffer.concat([Buffer.from([AF_UNIX, 0]), Buffer.from(socketName.replace(/^@/, '\0'))]);
  return (message) => {
    const data = Buffer.from(message);
    sendto(fd, data, data.length, 0, address, address.length);
  };
}
