import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { freePort } from '../../scripts/rigs/processes.ts';
import { needPrograms } from '../support/needs.ts';
import { answerInText, scratch, started, stockBroker, vendorPlatform } from '../support/vendor-platform.ts';

const PASSWORD = '0123 s3cret#';

/** Mosquitto with a login and a listener for each transport. The TLS ones demand a client certificate. */
async function securedBroker(context) {
  needPrograms(context, 'mosquitto', 'openssl');
  const path = await scratch();
  const issue = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    execFileSync('openssl', ['req', '-x509', ...key, '-out', `${name}.pem`, '-subj', `/CN=${name}`, ...more], {
      cwd: path(),
      stdio: 'ignore',
    });
  };
  issue('ca');
  for (const name of ['server', 'client'])
    issue(name, '-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'subjectAltName=IP:127.0.0.1');
  const ports = { mqtts: await freePort(), ws: await freePort(), wss: await freePort() };
  const tls = [
    `cafile ${path('ca.pem')}`,
    `certfile ${path('server.pem')}`,
    `keyfile ${path('server.key')}`,
    'require_certificate true',
  ];
  const config = Object.entries(ports).flatMap(([scheme, port]) => [
    `listener ${port} 127.0.0.1`,
    ...(scheme === 'mqtts' ? [] : ['protocol websockets', 'socket_domain ipv4']),
    ...(scheme === 'ws' ? [] : tls),
  ]);
  const broker = await stockBroker(context, 'mosquitto', { users: { kitchen: PASSWORD }, config });
  await vendorPlatform(broker.url, answerInText, { username: 'kitchen', password: PASSWORD });

  async function ask(scheme, profile, password = PASSWORD) {
    const url = `${scheme}://127.0.0.1:${ports[scheme] ?? broker.port}`;
    const lines = [
      `broker: ${url}`,
      'username: kitchen',
      `password: \${SECRET}`,
      'timeouts: { lingerMs: 1 }',
      ...profile,
    ];
    writeFileSync(path('device.yaml'), lines.join('\n'));
    const run = started(['ask', '--text', 'hello', '--profile', path('device.yaml')], {
      env: { SECRET: password, DEBUG: 'mqttjs*' },
    });
    const exit = await run.exited;
    expect(exit.stdout + exit.stderr).not.toContain(password);
    expect(exit.stdout + exit.stderr).not.toContain(readFileSync(path('client.key'), 'utf8').split('\n')[1]);
    return { ...exit, events: run.events };
  }
  return ask;
}

const trusting = 'tls: { ca: ca.pem, cert: client.pem, key: client.key }';

test.for([
  ['mqtt', '5', []],
  ['mqtt', '3.1.1', ['mqttVersion: 3.1.1']],
  ['mqtts', '5', [trusting]],
  ['ws', '5', []],
  ['wss', '3.1.1', [trusting, 'mqttVersion: 3.1.1']],
])('a turn works over %s with MQTT %s', async ([scheme, mqttVersion, profile], context) => {
  const ask = await securedBroker(context);
  const { code, events } = await ask(scheme, profile);
  expect(code).toBe(0);
  expect(events.of('link')).toMatchObject([{ mqttVersion }]);
  expect(events.of('reply')).toMatchObject([{ text: 'You said hello' }]);
});

describe('a connection that must not work names why', () => {
  test.for([
    ['mqtt', [], 'wrong-password', 'broker_refused', /Not authorized.*Check the username and password/],
    ['mqtts', ['tls: { cert: client.pem, key: client.key }'], PASSWORD, 'tls_failed', /self.signed/],
    ['wss', ['tls: { cert: client.pem, key: client.key }'], PASSWORD, 'tls_failed', /self.signed/],
    ['mqtts', ['tls: { ca: ca.pem, cert: client.pem, key: server.key }'], PASSWORD, 'tls_failed', /mismatch/],
  ])('%s with %j', async ([scheme, profile, password, code, cause], context) => {
    const ask = await securedBroker(context);
    const result = await ask(scheme, profile, password);
    expect(result.code).toBe(1);
    expect(result.events.of('error')).toMatchObject([{ code, message: expect.stringMatching(cause) }]);
  });
});
