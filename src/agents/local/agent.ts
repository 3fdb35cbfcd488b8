import { randomUUID } from 'node:crypto';
import type { Command } from '../../protocol/command.ts';
import type { Tool } from '../../protocol/offer.ts';
import type { Agent } from '../agent.ts';
import { type Turn, TurnBasedSession } from '../turn-based.ts';
import { type Form, formsFor, type Meaning } from './forms.ts';
import { hintsFor } from './hints.ts';
import { REPLIES } from './replies.ts';
import { understand } from './understand.ts';
import { type Lang, langOf } from './words.ts';

function commandFor({ act, thing, value, command }: Meaning): Command | undefined {
  if (command) return { name: command, params: {} };
  if (!thing) return undefined;
  if (act === 'ask') return { name: 'get_state', params: {} };
  // Bailian's names for one step, which the device knows without announcing them.
  if (act !== 'set') return { name: `${act}_${thing.id}_default`, params: {} };
  const isSwitchedLevel = thing.kind === 'level' && typeof value === 'boolean';
  const level = value ? thing.maximum : thing.minimum;
  return { name: `set_${thing.id}`, params: { value: isSwitchedLevel ? level : value } };
}

/** Does what the turn asks, and gives the reply. What it says of a thing is what the device reported. */
async function respond(turn: Turn, tools: readonly Tool[], forms: readonly Form[], lang: Lang): Promise<string> {
  const replies = REPLIES[lang];
  if (tools.length === 0) return replies.noTools;
  const meaning = understand(turn.text, forms);
  const command = meaning && commandFor(meaning);
  if (!command) {
    const [hint] = hintsFor(tools, lang);
    return (meaning ? replies.hello : replies.notUnderstood) + (hint ? replies.suggest(hint) : '');
  }

  const result = await turn.run({ ...command, commandRequestId: randomUUID() });
  if (result && !result.ok) return replies.failed(result.error);
  const { thing, act } = meaning;
  const value = thing && result?.state[thing.id];
  if (thing && value !== undefined) return replies.state(thing, value);
  if (thing && act === 'ask') return replies.unreported(thing);
  return result ? replies.done : replies.sent;
}

/** Controls a device through the tools that it announces, from English or Chinese text, with no model. */
export function createLocalAgent(): Agent {
  return {
    hears: false,
    async open({ tools }, caller) {
      const forms: Partial<Record<Lang, Form[]>> = {};
      return new TurnBasedSession(caller, async (turn) => {
        const lang = langOf(turn.text);
        forms[lang] ??= formsFor(tools, lang);
        turn.say(await respond(turn, tools, forms[lang], lang));
      });
    },
    async close() {},
  };
}
