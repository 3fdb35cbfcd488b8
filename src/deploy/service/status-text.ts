/** What the service tells systemd while it has a session. Anything else says why it has none. */
export const ONLINE = 'online';
