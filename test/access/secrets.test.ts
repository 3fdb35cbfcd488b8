import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, voxpin } from '../../scripts/rigs/processes.ts';
import { createLocalAgent } from '../../src/agents/local/agent.ts';
import { encodeWav } from '../../src/audio/wav.ts';
import { serveIn } from '../support/every-protocol.ts';
import { plainAgent } from '../support/plain-peers.ts';
import { scratch, stockBroker } from '../support/vendor-platform.ts';
import { ramp } from '../support/virtual-device.ts';

/** Each secret ends in the mark, after characters that URLs and JSON escape. */
const MARK = 'Zq7planted';
const secret = (place) => `${place}/"${MARK}`;
const USER = 'user';
const KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
  type: 'pkcs8',
  format: 'pem',
  cipher: 'aes-128-cbc',
  passphrase: secret('right-passphrase'),
});
const TRACES = [MARK, KEY.split('\n')[1], btoa(`${USER}:${secret('url')}`)];
const ENVIRONMENT = {
  MQTT_PASSWORD: secret('variable'),
  VOXPIN_AGENT_TOKEN: secret('agent-variable'),
  VOXPIN_PANEL_TOKEN: secret('panel'),
  DEBUG: '*',
};

function withSecrets(address) {
  const url = new URL(address);
  url.username = USER;
  url.password = secret('url');
  url.searchParams.set('key', secret('query'));
  return url.href;
}

function profileFor({ broker, protocol, agent, engine }) {
  const headers = { 'x-key': secret('header') };
  const speech = { engine: 'openai', url: withSecrets(engine), token: secret('engine'), headers };
  return {
    clientId: 'dev',
    broker: broker && withSecrets(broker),
    password: `\${MQTT_PASSWORD}`,
    ...(broker?.startsWith('wss') && { tls: { cert: 'key.pem', key: 'key.pem', passphrase: secret('passphrase') } }),
    agent: { protocol, url: withSecrets(agent), headers },
    speech: { recogniser: speech, synthesiser: speech },
    platform: broker && { users: { dev: { password: secret('user') } } },
    context: { params: { api_key: secret('context') } },
    actuators: { light: { type: 'switch', line: 17 } },
    audio: { mic: 'none', speaker: 'none', listen: 'push' },
    timeouts: { lingerMs: 1 },
  };
}

/** Repeats a request as an error page might: as it came, and decoded. */
function repeat({ url, headers: { host: _, ...headers } }) {
  const basic = /^Basic (.*)/.exec(headers.authorization)?.[1] ?? '';
  return JSON.stringify([headers['x-key'], headers.authorization, atob(basic), url.split('?')[1]]);
}

async function httpServer(answer = (request, response) => response.writeHead(400).end(repeat(request))) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const scenario = (within) =>
  JSON.stringify({
    name: 'light',
    steps: [{ type: 'turn on the light' }, { expect: { actuator: 'light', value: true, within } }],
  });
const COMMANDS = {
  ask: 'ask --text hello --record out/recordings',
  say: 'ask --say hello',
  run: 'run --record out/run --panel 0',
  replay: 'replay out/recordings --at agent',
  platform: 'platform --port 0',
  agent: 'agent --port 0',
  check: 'check',
  doctor: 'doctor',
  test: 'test light.yaml --junit out/junit.xml --html out/test.html --vcd out/test.vcd',
  fleet:
    'fleet --devices 1 --turns 1 --text hello --duration 2s --think 1ms --report out/fleet.json --html out/fleet.html',
  bundle: 'bundle --target linux-x64 --out out/release.tar.gz',
};

/** Runs each command, and gives their exit codes and all that they printed, once nothing of theirs holds a secret. */
async function search(profile, commands, { more = [], within = '200ms' } = {}) {
  const text = typeof profile === 'string' ? profile : JSON.stringify(profile);
  const path = await scratch({ 'p.yaml': text, 'key.pem': KEY, 'light.yaml': scenario(within) });
  const codes = {};
  const found = {};
  for (const name of commands) {
    const serves = ['run', 'platform', 'agent'].includes(name);
    const args = [...COMMANDS[name].split(' '), '--profile', 'p.yaml', ...(serves ? ['--json'] : [])];
    const run = voxpin([...args, ...(['ask', 'run'].includes(name) ? more : [])], {
      cwd: path(),
      env: ENVIRONMENT,
    });
    onTestFinished(() => run.stop('SIGKILL'));
    if (serves) {
      run.child.stdin.on('error', () => {}).write('turn on the light\n');
      const ends = name === 'run' ? ['turn', 'error'] : ['listening'];
      await Promise.any(ends.map((type) => run.events.next(type))).catch(() => {});
      run.child.kill();
    }
    const { code, stdout, stderr } = await run.exited;
    codes[name] = code;
    found[name] = stdout + stderr;
  }
  const printed = Object.values(found).join('');
  for (const entry of readdirSync(path(), { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    if (!entry.isFile() || !file.startsWith(path('out'))) continue;
    found[entry.name] = String(file.endsWith('.gz') ? gunzipSync(readFileSync(file)) : readFileSync(file));
  }
  const leaks = Object.entries(found).flatMap(([where, content]) =>
    TRACES.filter((trace) => content.includes(trace)).map(
      (trace) => `${where}: ${content.slice(0, content.indexOf(trace) + trace.length).slice(-120)}`,
    ),
  );
  expect(leaks).toEqual([]);
  return { codes, printed, files: Object.keys(found).slice(commands.length) };
}

test('no command shows a secret when all is well', async (context) => {
  const agent = (await serveIn('joyinside', createLocalAgent(), { token: ENVIRONMENT.VOXPIN_AGENT_TOKEN })).url;
  const broker = (await stockBroker(context, 'aedes')).url;
  const engine = await httpServer((_, response) => response.end(encodeWav({ samples: ramp(160), sampleRate: 16_000 })));
  const profile = profileFor({ broker, protocol: 'joyinside', agent, engine });
  const commands = ['ask', 'run', 'replay', 'platform', 'agent', 'check', 'doctor', 'test'];
  const { codes, files } = await search(profile, commands, {
    more: ['--agent', `joyinside=${profile.agent.url}`],
    within: '20s',
  });
  expect(codes).toEqual(Object.fromEntries(commands.map((name) => [name, 0])));
  expect(files).toEqual(expect.arrayContaining(['junit.xml', 'test.html', 'test.vcd']));
  expect(await search({ ...profile, broker: undefined, platform: undefined }, ['fleet'])).toMatchObject({
    files: ['fleet.html', 'fleet.json'],
  });
});

test('nor when no server answers and the key cannot be unlocked', async () => {
  const closed = `://127.0.0.1:${await freePort()}`;
  const profile = profileFor({
    broker: `wss${closed}`,
    protocol: 'ws',
    agent: `wss${closed}`,
    engine: `https${closed}`,
  });
  const { codes } = await search(profile, ['ask', 'say', 'run', 'check', 'doctor', 'test', 'fleet', 'bundle']);
  expect(codes).toEqual({ ask: 1, say: 1, run: 0, check: 1, doctor: 1, test: 1, fleet: 1, bundle: 2 });
});

test.for([
  `password: *${MARK}`,
  `password: "${MARK}`,
  `password: [${MARK}]\nbroker: mqtt://me:${MARK}@\nagent: { protocol: ws, url: "http://x?k=${MARK}", token: 密${MARK} }`,
  `password: a: ${MARK}`,
  `password: |${MARK}`,
  `password: "\\${MARK}"`,
  `pasword: ${MARK}\nspeech: { recogniser: { engine: openai, url: ${MARK} } }`,
])('nor when the profile is refused: %j', async (text) => {
  expect((await search(text, ['ask'])).codes).toEqual({ ask: 2 });
});

test.for(['joyinside', 'bailian', 'dolphinx', 'openai'])(
  'nor when a %s agent repeats its request',
  async (protocol) => {
    const url = await httpServer();
    const commands = protocol === 'bailian' ? ['ask', 'say', 'check', 'test'] : ['ask', 'check'];
    const { printed } = await search(profileFor({ protocol, agent: url, engine: url }), commands);
    expect(printed).toContain('***');
  },
);

test.for(['initializeSession', 'textTalk'])('nor when a ws agent repeats its headers to refuse %s', async (refused) => {
  const onMessage = ({ id, method, params }, agent) => {
    const message = `refused ${repeat(agent.upgrades[0])}`;
    if (method === refused && id) agent.send({ id, error: { code: -32000, message } });
    else if (method === refused) agent.tell('taskFailed', { ...params, message });
  };
  const { url } = await plainAgent({ answers: refused === 'textTalk', onMessage });
  const { printed } = await search(profileFor({ protocol: 'ws', agent: url, engine: await httpServer() }), ['ask']);
  expect(printed).toContain('refused [');
});
