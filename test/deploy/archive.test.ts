import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { freePort, NodeProcess, voxpin } from '../../scripts/rigs/processes.ts';
import { packageFile } from '../../src/core/package-file.ts';
import { KOFFI_VERSION, nodeFor, PINNED } from '../../src/deploy/archive/binaries.ts';
import { readBoardProfile } from '../../src/deploy/archive/board-profile.ts';
import { codeFor } from '../../src/deploy/archive/code.ts';
import { listFiles } from '../../src/deploy/files.ts';
import { formatVariables, parseVariables } from '../../src/deploy/secrets.ts';
import { shellWord } from '../../src/deploy/ssh.ts';
import { TARGET_NAMES } from '../../src/deploy/targets.ts';
import { DIALECT_NAMES, DIALECTS } from '../../src/dialects/index.ts';
import { needPrograms } from '../support/needs.ts';
import { scratchFolder } from '../support/scratch-board.ts';

const ABSENT = { broker: 'mqtt://127.0.0.1:1', server: 'http://127.0.0.1:1' };
const BROKER = 'broker: mqtts://broker.example.com\n';
const TARGET = `linux-${process.arch}`;

function writeProfile(context, text, files = {}) {
  const folder = scratchFolder(context);
  for (const [name, content] of Object.entries({ ...files, 'profile.yaml': text }))
    writeFileSync(join(folder, name), content);
  return { folder, file: join(folder, 'profile.yaml') };
}

async function bundle({ folder, file }, name, args = [], env = {}) {
  const out = join(folder, name);
  const outcome = await voxpin(['bundle', '--target', TARGET, '--profile', file, '--out', out, ...args], { env })
    .exited;
  expect(outcome).toMatchObject({ code: 0, stderr: '' });
  return out;
}

/** Unpacks by the system's tar, and gives a function that runs a program in the archive. */
function unpack(archive, folder) {
  execFileSync('tar', ['-xzf', archive, '-C', folder]);
  return (program, ...args) => spawnSync(join(folder, 'voxpin', program), args, { encoding: 'utf8' });
}

describe.runIf(process.platform === 'linux')('an archive', () => {
  test('for the device alone is small, completes a turn, and says what it leaves out', async (context) => {
    const profile = writeProfile(context, `${BROKER}actuators: { light: { type: switch, line: 17 } }`);
    const archive = await bundle(profile, 'device.tar.gz');
    expect(statSync(archive).size).toBeLessThan(5e6);
    const run = unpack(archive, profile.folder);
    const platform = voxpin(['platform', '--port=0', '--json']);
    context.onTestFinished(() => platform.stop());
    const { url } = await platform.events.next('listening', { service: 'broker' });

    const turn = run('bin/voxpin', 'ask', '--fast', '--broker', url, '--text', 'turn on the light');
    expect(turn).toMatchObject({ status: 0, stdout: expect.stringContaining('line 17 high') });
    expect(run('bin/voxpin', 'ask', '--text', 'hello')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/leaves out the offline loop.*--with-loop/),
    });
    expect(run('bin/voxpin', 'fleet').stderr).toContain('leaves out the fleet command');
    expect(readFileSync(join(profile.folder, 'voxpin/licences/bundled.txt'), 'utf8')).toMatch(/==== mqtt .*\n\n.*MIT/);
  });

  test.for(DIALECT_NAMES)('for %s speaks that dialect, and holds no other and no server', async (dialect, context) => {
    const platform = voxpin(['platform', '--dialect', dialect, '--port=0', '--json']);
    context.onTestFinished(() => platform.stop());
    const { url } = await platform.events.next('listening', { service: dialect });
    const profile = writeProfile(context, `dialect: ${dialect}\n${DIALECTS[dialect].addressKey}: ${url}`);
    const run = unpack(await bundle(profile, 'device.tar.gz'), profile.folder);
    const ask = (...args) => run('bin/voxpin', 'ask', '--fast', '--text', 'hello', ...args);
    expect(ask('--profile', profile.file)).toMatchObject({ status: 0, stdout: expect.stringContaining('played') });
    for (const other of DIALECT_NAMES.filter((name) => name !== dialect)) {
      const refusal = ask('--dialect', other, '--server', ABSENT[DIALECTS[other].addressKey]);
      expect(refusal).toMatchObject({ status: 2, stderr: expect.stringContaining(`leaves out the dialect ${other}`) });
    }
    const files = codeFor([], [dialect]);
    expect([...files.keys()].some((path) => path.includes('@evan/opus'))).toBe(dialect === 'xiaozhi');
    expect(
      [...files.keys()].filter(
        (path) => /sessions is reached|keep to MQTT 3/.test(files.get(path)) && path.endsWith('.js'),
      ),
    ).toEqual([]);
  });

  test('serves the browser panel', async (context) => {
    const profile = writeProfile(context, BROKER);
    unpack(await bundle(profile, 'device.tar.gz'), profile.folder);
    const options = ['--panel=0', '--mic=none', '--speaker=none', `--broker=mqtt://127.0.0.1:${await freePort()}`];
    const device = new NodeProcess([join(profile.folder, 'voxpin/dist/bundle/voxpin.js'), 'run', '--json', ...options]);
    context.onTestFinished(() => device.stop());
    const { url } = await device.events.next('listening', { service: 'panel' });
    expect(await (await fetch(new URL('main.js', url))).text()).toContain('Preact');
  });

  test('with the loop hears and speaks by itself', async (context) => {
    const profile = writeProfile(context, BROKER);
    const run = unpack(await bundle(profile, 'loop.tar.gz', ['--with-loop']), profile.folder);
    const turn = run('bin/voxpin', 'ask', '--fast', '--say', 'turn on the light');
    expect(turn).toMatchObject({ status: 0, stdout: expect.stringContaining('line 17 high') });
  });

  test('is the same bytes from the same input, and holds no secret', async (context) => {
    const text = `${BROKER}password: \${MQTT_PASSWORD}\ntls: { cert: my.crt, key: my.key }`;
    const [one, other] = [1, 2].map(() =>
      writeProfile(context, text, { 'my.crt': 'a certificate', 'my.key': 'the-private-key' }),
    );
    utimesSync(other.file, 0, 0);
    const first = readFileSync(await bundle(one, 'a.tar.gz', [], { MQTT_PASSWORD: 'hunter2' }));
    expect(first.equals(readFileSync(await bundle(other, 'b.tar.gz', [], { TZ: 'Asia/Tokyo' })))).toBe(true);
    const content = gunzipSync(first);
    expect(['a certificate', 'hunter2', 'the-private-key'].filter((piece) => content.includes(piece))).toEqual([
      'a certificate',
    ]);
  });

  test('as a .deb has the same content', async (context) => {
    needPrograms(context, 'dpkg-deb');
    const profile = writeProfile(context, BROKER);
    unpack(await bundle(profile, 'a.tar.gz'), profile.folder);
    execFileSync('dpkg-deb', ['--extract', await bundle(profile, 'a.deb'), join(profile.folder, 'deb')]);
    expect(spawnSync('diff', ['-r', 'voxpin', 'deb/usr/lib/voxpin'], { cwd: profile.folder }).status).toBe(0);
  });

  test('installed by hand waits for its secrets, and is refused once damaged', async (context) => {
    const profile = writeProfile(context, `${BROKER}password: \${MQTT_PASSWORD}`);
    const run = unpack(await bundle(profile, 'a.tar.gz'), profile.folder);
    const install = (root) => {
      mkdirSync(join(profile.folder, root));
      return run('bin/voxpin', 'service', 'install', '--root', join(profile.folder, root));
    };
    expect(install('one')).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/MQTT_PASSWORD is not set\n.*not started/),
    });
    writeFileSync(join(profile.folder, 'voxpin/licences/voxpin.txt'), '');
    expect(install('two')).toMatchObject({ status: 2, stderr: expect.stringContaining('is not as it was bundled') });
  });

  test('takes a Node only for its own target', async (context) => {
    const folder = scratchFolder(context);
    mkdirSync(join(folder, 'node-v24/bin'), { recursive: true });
    writeFileSync(join(folder, 'node-v24/bin/node'), readFileSync('/bin/sh'));
    writeFileSync(join(folder, 'node-v24/LICENSE'), 'terms');
    execFileSync('tar', ['-czf', 'node.tar.gz', 'node-v24'], { cwd: folder });
    expect([...(await nodeFor(TARGET, join(folder, 'node.tar.gz'))).keys()]).toEqual(['bin/node', 'licences/node.txt']);
    await expect(nodeFor('linux-arm', join(folder, 'node.tar.gz'))).rejects.toThrow(
      'does not hold a bin/node for linux-arm',
    );
  });

  test('has shell that passes shellcheck', (context) => {
    needPrograms(context, 'shellcheck');
    const cwd = packageFile('device/service');
    const scripts = listFiles(cwd).filter((path) => readFileSync(join(cwd, path), 'utf8').startsWith('#!/bin/sh'));
    expect(spawnSync('shellcheck', scripts, { cwd, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
  });

  test('passes any text through a shell and the secrets file unchanged', () => {
    const text = fc.string({ unit: fc.constantFrom(...' \n\t\'"\\$`#=;(){}!*é语a') });
    const values = fc.sample(text, { seed: 7, numRuns: 300 });
    const variables = Object.fromEntries(values.map((value, index) => [`V${index}`, value]));
    const printed = (before, words) =>
      String(execFileSync('sh', ['-c', `${before}printf '%s\\0' ${words.join(' ')}`]))
        .split('\0')
        .slice(0, -1);
    expect(printed('', values.map(shellWord))).toEqual(values);
    expect(
      printed(
        formatVariables(variables),
        Object.keys(variables).map((name) => `"$${name}"`),
      ),
    ).toEqual(values);
    expect(parseVariables(formatVariables(variables))).toEqual(variables);
  });
});

test("the pinned native modules are the lockfile's", () => {
  const { packages } = JSON.parse(readFileSync(packageFile('package-lock.json'), 'utf8'));
  for (const name of TARGET_NAMES.map((target) => `@koromix/koffi-${target}`)) {
    expect(packages[`node_modules/${name}`]).toMatchObject({
      version: KOFFI_VERSION,
      integrity: `sha512-${PINNED[name]}`,
    });
  }
});

describe('a profile for a board', () => {
  const agent = (settings) => `agent: { protocol: joyinside, url: "https://a.example/x", ${settings} }`;

  test.for([
    'password: hunter2',
    'password: 1234',
    `password: \${MQTT_PASSWORD:-hunter2}`,
    'broker: mqtt://me:hunter2@broker.example.com',
    'broker: wss://broker.example.com/mqtt?access_token=hunter2',
    'tls: { passphrase: hunter2 }',
    agent('token: hunter2'),
    agent('headers: { X-Api-Key: hunter2 }'),
    'agent: { protocol: joyinside, url: "https://a.example/?t=hunter2", tokenName: t }',
    'platform: { users: { me: { password: hunter2 } } }',
    'mcp: true # password: hunter2',
    'mcp: true #   Authorization: Bearer hunter2',
    'mcp: true # agent: { protocol: ws, token: "hunter2" }',
    `mcp: true # password: \${MQTT_PASSWORD:-hunter2}`,
    'mcp: true # url: wss://a.example/?jwt=hunter2',
    'mcp: true # export MQTT_PASSWORD=hunter2',
    'context: { params: { apiKey: hunter2 } }',
    'context: { params: { wifi: { pwd: 1234 } } }',
    'context: { params: { apiKey:hunter2 } }',
    'broker: wss://broker.example.com/mqtt?pwd=hunter2',
    'broker: wss://broker.example.com/mqtt?code=hunter2hunter2hunter2',
    'audio: { mic: { command: [ffmpeg, -i, "rtsp://me:hunter2@camera"] } }',
    'audio: { mic: { command: [recorder, --password, hunter2] } }',
  ])('is refused with %s', async (text, context) => {
    const error = await readBoardProfile(writeProfile(context, text).file).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'bad_file', message: expect.stringMatching(/profile\.yaml:1: .*archive/) });
    expect(error.message).not.toMatch(/hunter2/);
  });

  test.for([
    `broker: mqtt://me:\${PASSWORD}@broker.example.com`,
    `broker: \${BROKER}\nkeepAliveS: \${KEEP_ALIVE}`,
    agent(`headers: { Authorization: "Bearer \${TOKEN}", Accept: text/plain }`),
    `mcp: true # Authorization: Bearer \${TOKEN}\n# key: certs/device1.key\n# token: # from the console`,
    `broker: wss://a.example/?jwt=\${JWT}&workflow_id=7481234567890123456`,
    'mcp: true # Token: ask the admin',
    'context: { params: { max_tokens: 100, key: lamp } }',
    'actuators: { token: { type: switch, line: 1, initial: on } }',
    readFileSync(packageFile('device/profiles/pi-4.yaml'), 'utf8'),
  ])('travels as it is written (%#)', async (text, context) => {
    const { files } = await readBoardProfile(writeProfile(context, text).file);
    expect(String(files.get('profile.yaml'))).toBe(text);
  });

  test('has its mistakes reported although its variables are not set', async (context) => {
    const { file } = writeProfile(context, `password: \${PASSWORD}\nkeepAlive: 5`);
    await expect(readBoardProfile(file)).rejects.toThrow(/profile\.yaml:2: keepAlive.*keepAliveS/);
  });

  test('keeps its scalars as they are written when its files are renamed', async (context) => {
    const rest =
      'username: 0123\ncontext:\ninstructions: [ { when: { a: 1.10, b: 12345678901234567891 }, run: get_state } ]\n';
    const { file } = writeProfile(context, `tls: { ca: my.pem }\n${rest}`, { 'my.pem': 'an authority' });
    expect(String((await readBoardProfile(file)).files.get('profile.yaml'))).toBe(`tls: { ca: tls-ca.pem }\n${rest}`);
  });

  test('brings the DeviceSpec that its stand-in reads', async (context) => {
    const text = 'dialect: device-agent\ndevice-agent: { spec: lamp.json }\n';
    const { files } = await readBoardProfile(writeProfile(context, text, { 'lamp.json': '{}' }).file);
    expect(String(files.get('profile.yaml'))).toBe(text.replace('lamp', 'device-spec'));
    expect(String(files.get('device-spec.json'))).toBe('{}');
  });

  test('may not hide a private key in its certificate', async (context) => {
    const { file } = writeProfile(context, 'tls: { cert: both.pem, key: both.pem }', {
      'both.pem': '-----BEGIN EC PRIVATE KEY-----',
    });
    await expect(readBoardProfile(file)).rejects.toThrow('tls.cert: holds a private key');
  });

  test('brings the parts that it cannot run without', async (context) => {
    const needs = async (text) => (await readBoardProfile(writeProfile(context, text).file)).needs;
    expect(await needs('mcp: true')).toEqual(['loop']);
    expect(await needs(`${BROKER}audio: { listen: wake, wakePhrase: hey robot }`)).toEqual(['wake']);
    expect(await needs(`${BROKER}gpio: pinctrl-rp1`)).toEqual(['wake']);
    expect(await needs(`${BROKER}gpio: pinctrl-rp1\naudio: { listen: push }`)).toEqual([]);
    const paths = [...codeFor(['wake'], ['emqx']).keys()];
    expect(paths).toContain('dist/bundle/wake-worker.js');
    expect(paths.filter((path) => path.includes('flite'))).toEqual([]);
  });
});
