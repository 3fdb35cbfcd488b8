import koffi from 'koffi';

/** systemd's `sd_notify`. It speaks over a Unix datagram socket, which Node cannot open. */
export function loadNotify(): (message: string) => void {
  const notify = koffi.load('libsystemd.so.0').func('int sd_notify(int unset_environment, const char *state)');
  return (message) => void notify(0, message);
}
