import type { Tool } from '../../protocol/offer.ts';
import { type Lang, langOf, spokenName } from './words.ts';

/** Something on a device that can be set or asked about. */
export interface Thing {
  /** Its key in the device's state. */
  readonly id: string;
  /** `absent` stands for a common thing on a device that has announced nothing. */
  readonly kind: 'switch' | 'level' | 'reading' | 'absent';
  readonly minimum: number;
  readonly maximum: number;
  /** What it is called in each language. Replies use the first. */
  readonly names: Readonly<Record<Lang, readonly string[]>>;
}

const CHINESE_NAMES: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    light: '灯 电灯 灯光',
    lamp: '台灯 灯',
    'desk lamp': '台灯',
    led: '指示灯',
    fan: '风扇 电扇 电风扇',
    door: '门',
    gate: '大门',
    lock: '锁 门锁',
    window: '窗户 窗',
    curtain: '窗帘',
    heater: '加热器 暖气',
    'air conditioner': '空调',
    pump: '水泵',
    valve: '阀门',
    relay: '继电器',
    buzzer: '蜂鸣器',
    bell: '铃 门铃',
    motor: '电机 马达',
    servo: '舵机',
    socket: '插座',
    tv: '电视',
    brightness: '亮度',
    volume: '音量 声音',
    kitchen: '厨房',
    bedroom: '卧室',
    'living room': '客厅',
    bathroom: '浴室',
    garage: '车库',
  }).map(([english, chinese]) => [english, chinese.split(' ')]),
);

/** Knows "kitchen light" from its two parts. */
function chineseNames(name: string): readonly string[] {
  const [, place = '', noun = ''] = /^(.+) (\S+)$/.exec(name) ?? [];
  const [where] = CHINESE_NAMES.get(place) ?? [];
  const [what] = CHINESE_NAMES.get(noun) ?? [];
  return CHINESE_NAMES.get(name) ?? (where && what ? [where + what, `${where}的${what}`] : []);
}

function thing(id: string, kind: Thing['kind'], aliases: readonly string[] = [], minimum = 0, maximum = 100): Thing {
  const given = [id, ...aliases].map(spokenName);
  const en = given.filter((name) => langOf(name) === 'en');
  const plurals = en.filter((name) => name.endsWith('light')).map((name) => `${name}s`);
  const zh = [...given.filter((name) => langOf(name) === 'zh'), ...en.flatMap(chineseNames), ...en];
  return { id, kind, minimum, maximum, names: { en: [...en, ...plurals], zh } };
}

function thingsOfTool({ name, inputSchema, aliases, readings = [] }: Tool): Thing[] {
  if (name === 'get_state') return readings.map((id) => thing(id, 'reading'));
  const id = /^set_(.+)$/.exec(name)?.[1];
  const { type, minimum, maximum } = inputSchema.properties?.value ?? {};
  if (id && type === 'boolean') return [thing(id, 'switch', aliases)];
  if (id && typeof minimum === 'number' && typeof maximum === 'number') {
    return [thing(id, 'level', aliases, minimum, maximum)];
  }
  return [];
}

export function thingsOf(tools: readonly Tool[]): Thing[] {
  return tools.length > 0 ? tools.flatMap(thingsOfTool) : ['light', 'fan', 'door'].map((id) => thing(id, 'absent'));
}

export function isPercentage({ kind, minimum, maximum }: Thing): boolean {
  return kind === 'level' && minimum === 0 && maximum === 100;
}

export function nameOf({ names, id }: Thing, lang: Lang): string {
  return names[lang][0] ?? id;
}
