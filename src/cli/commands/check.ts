import type { Command } from 'commander';
import { checkAgent } from '../../agents/check/check.ts';
import type { Finding } from '../../agents/check/findings.ts';
import { toolsOf } from '../../bridge/tools.ts';
import { systemClock as clock } from '../../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../../core/errors.ts';
import { DEFAULT_LIMITS } from '../../core/http-response.ts';
import { loadProfile } from '../../profile/profile.ts';
import { integer } from '../arguments.ts';
import { jsonLine } from '../event-lines.ts';
import { agentFrom } from '../loop.ts';

interface Options {
  readonly text: string;
  readonly profile?: string;
  readonly timeoutMs?: number;
  readonly json?: boolean;
}

const LABELS = { passed: 'passed', broken: 'BROKEN', not_exercised: 'not exercised' };

export function define(command: Command): void {
  command
    .argument(
      '[protocol=url]',
      "ws, joyinside, bailian, dolphinx or openai, and its URL (default: the profile's agent)",
    )
    .option('--text <prompt>', 'a prompt that should provoke a command', 'turn on the light')
    .option('--profile <file>', "the agent's settings, and the device whose tools it is offered")
    .option('--timeout-ms <ms>', 'how long to wait for each answer (default: 20000)', integer(1, 600_000))
    .option('--json', 'print a JSON line for each rule, then one with the totals')
    .addHelpText(
      'after',
      '\nGive the token in VOXPIN_AGENT_TOKEN. Exits with 1 if a rule is broken. No command is run.',
    )
    .action(check);
}

async function check(target: string | undefined, { text, json, ...options }: Options): Promise<void> {
  const profile = await loadProfile(options.profile, process.env);
  const agent = agentFrom(target, profile);
  if (!agent) throw new VoxpinError('usage', 'give the agent as PROTOCOL=URL, such as ws=ws://127.0.0.1:8700');
  const timeoutMs =
    options.timeoutMs ?? (agent.protocol === 'ws' ? undefined : agent.timeoutMs) ?? DEFAULT_LIMITS.silenceMs;
  const print = (line: string): void => void process.stdout.write(`${line}\n`);
  const report = (type: string, fields: object): void => print(jsonLine({ type, at: clock.now(), ...fields }));

  const findings = await checkAgent(agent, { clock, text, tools: toolsOf(profile), timeoutMs }).catch((error) => {
    const { code, message } = asVoxpinError(error);
    if (json) report('error', { code, message });
    throw error;
  });
  const count = (status: Finding['status']): number => findings.filter((finding) => finding.status === status).length;
  const totals = { passed: count('passed'), broken: count('broken'), notExercised: count('not_exercised') };
  if (json) {
    for (const finding of findings) report('rule', finding);
    report('checked', { protocol: agent.protocol, ...totals });
  } else {
    for (const finding of findings) print(describe(finding));
    print(`\n${totals.passed} passed, ${totals.broken} broken, ${totals.notExercised} not exercised`);
  }
  if (totals.broken > 0) process.exitCode = 1;
}

function describe({ status, rule, description, detail, evidence }: Finding): string {
  const head = `${LABELS[status].padEnd(15)}${rule.padEnd(18)}${description}`;
  return [head, detail, evidence && `> ${evidence}`].filter(Boolean).join(`\n${' '.repeat(15)}`);
}
