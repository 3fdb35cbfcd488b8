import type { Tool } from '../../src/protocol/offer.ts';

/** A device, what is said to it, and what must then be run. All of it is model-written and model-labelled. */
export interface SentenceSet {
  readonly voices: readonly string[];
  readonly tools: readonly Tool[];
  /** Each sentence with its command, as "NAME" or "NAME VALUE". */
  readonly commands: readonly (readonly [string, string])[];
  /** None of these may move anything. */
  readonly nearMisses: readonly string[];
  /** The speakers of the Free Spoken Digit Dataset that belong to this set. */
  readonly speakers: readonly string[];
  /** What follows the wake phrase, and talk that must not wake. */
  readonly afterWake: readonly string[];
  readonly notWake: readonly string[];
}

export function switchTool(name: string, aliases: string[] = []): Tool {
  return { name: `set_${name}`, aliases, inputSchema: { type: 'object', properties: { value: { type: 'boolean' } } } };
}

export function levelTool(name: string, maximum = 100, minimum = 0): Tool {
  const value = { type: 'number', minimum, maximum };
  return { name: `set_${name}`, inputSchema: { type: 'object', properties: { value } } };
}

export function phraseTool(name: string, ...phrases: string[]): Tool {
  return { name, phrases, inputSchema: { type: 'object' } };
}

/** The device that runs without a profile. */
export const DEFAULT_TOOLS: readonly Tool[] = [
  switchTool('light'),
  switchTool('fan'),
  levelTool('brightness'),
  levelTool('volume'),
  phraseTool('get_state'),
];

export const WAKE_PHRASE = 'hey computer';

function list(text: string): string[] {
  return text.split(/[;\n]/).flatMap((item) => item.trim() || []);
}

function pairs(text: string): [string, string][] {
  return list(text).map((item) => item.split(' = ') as [string, string]);
}

export const TUNING: SentenceSet = {
  voices: ['slt', 'rms', 'kal16'],
  tools: [...DEFAULT_TOOLS, switchTool('desk_lamp'), levelTool('servo', 180), phraseTool('open_door', 'open the door')],
  commands: pairs(`
    turn on the light = set_light true; turn off the light = set_light false; turn on the fan = set_fan true
    turn off the fan = set_fan false; switch on the light = set_light true; switch off the fan = set_fan false
    turn the light on = set_light true; turn the light off = set_light false; turn the fan on = set_fan true
    please turn the fan off = set_fan false; turn on the desk lamp please = set_desk_lamp true
    switch the desk lamp off = set_desk_lamp false; turn off the lights = set_light false; open the door = open_door
    please open the door = open_door; is the light on = get_state; is the fan on = get_state
    what is the volume = get_state; volume up = increase_volume_default; turn down the volume = decrease_volume_default
    turn the brightness up = increase_brightness_default; brightness down = decrease_brightness_default
    set brightness to 50 = set_brightness 50; set the brightness to 15 percent = set_brightness 15
    set brightness to 0 = set_brightness 0; set the brightness to 100 percent = set_brightness 100
    set brightness to 72 = set_brightness 72; set brightness to 8 percent = set_brightness 8
    set volume to 30 = set_volume 30; set the volume to 13 = set_volume 13; set volume to 2 = set_volume 2
    set the volume to 65 percent = set_volume 65; set volume to 80 percent = set_volume 80
    set the volume to 41 = set_volume 41; set the servo to 90 degrees = set_servo 90; set servo to 19 = set_servo 19
    set the servo to 135 degrees = set_servo 135; set brightness to 20 = set_brightness 20
    turn on fan = set_fan true; turn off light = set_light false`),
  nearMisses: list(`
    turn on the oven; turn off the oven; turn on the radio; turn on the heater; turn off the alarm; turn on the tap
    turn on the night; turn on the van; turn off the phone; turn on the line; turn on the lamp; turn the car on
    turn on the fire; turn on the kitchen light; turn off the fan heater; turn on the flight; turn on the plan
    do not turn on the light; don't turn on the light; never turn off the fan; please don't turn the fan on
    do not open the door; don't set the volume to 50; no turn on the light; turn on the light not the fan
    the light is on; the fan is off; I turned on the light; who turned off the light; did you turn on the fan
    why is the light on; turn on the light tomorrow; turn off the fan in ten minutes; should I turn on the light
    turn on; turn the light; the light; light; turn around; turn right at the light; turn left; call my mother
    what time is it; open the drawer; open the window; close the door; the door is open; set the table
    set the timer to 50; set the oven to 90 degrees; set brightness to banana; set the volume to 500
    set the volume; volume; hurry up; calm down; turn up the heat; good morning; he is a fan of the light show
    turn off the fun; turn on the pan; turn on the right; turn on a dime; stop; yes; leave the light on`),
  speakers: ['george', 'jackson', 'lucas'],
  afterWake: ['', ...list('turn on the light; set the volume to 40; what time is it; is the fan on; open the door')],
  notWake: list(`
    computer; hey; hey come here; my computer is slow; hey commuter; they compute it; hey Peter; a computer
    hey can you do that; take the computer; he can pay later; hey come to dinner; I said hey computer`),
};

/** Other things, sentences and speakers than any that the recogniser was tuned on. Whoever tunes on it must replace it. */
export const HELD_OUT: SentenceSet = {
  voices: ['slt', 'rms', 'awb', 'kal16'],
  tools: [
    ...DEFAULT_TOOLS,
    switchTool('kettle'),
    switchTool('sprinkler', ['hose']),
    switchTool('garage_light'),
    levelTool('blind', 180),
    phraseTool('water', 'water the plants'),
    phraseTool('lock', 'lock the gate'),
  ],
  commands: pairs(`
    turn on the kettle = set_kettle true; turn off the kettle = set_kettle false; switch the kettle on = set_kettle true
    turn on the sprinkler = set_sprinkler true; please turn the sprinkler off = set_sprinkler false
    turn off the hose = set_sprinkler false; turn on the garage light = set_garage_light true
    switch off the garage light = set_garage_light false; please turn off the light = set_light false
    turn on the light please = set_light true; switch the light off = set_light false; turn on the lights = set_light true
    please turn on the fan = set_fan true; switch the fan on = set_fan true; switch the fan off = set_fan false
    please switch off the fan = set_fan false; water the plants = water; please lock the gate = lock
    is the kettle on = get_state; is the light off = get_state; is the sprinkler on = get_state
    turn the volume down = decrease_volume_default; increase the volume = increase_volume_default
    brightness up = increase_brightness_default; turn down the brightness = decrease_brightness_default
    set the brightness to 30 = set_brightness 30; set brightness to 17 = set_brightness 17
    set the brightness to 45 percent = set_brightness 45; set the brightness to 3 = set_brightness 3
    set brightness to 88 = set_brightness 88; set the brightness to 90 percent = set_brightness 90
    set the volume to 12 = set_volume 12; set volume to 50 = set_volume 50; set the volume to 35 percent = set_volume 35
    please set the volume to 20 = set_volume 20; set the volume to 64 = set_volume 64; set volume to 0 = set_volume 0
    set the blind to 60 degrees = set_blind 60; set the blind to 110 = set_blind 110; set blind to 25 degrees = set_blind 25`),
  nearMisses: list(`
    turn on the stairs; turn off the hob; switch on the doorbell; turn on the aquarium; turn the hairdryer off
    turn off the fairy lights; turn on the hall light; switch off the record player; turn on the ceiling fan
    turn on the cattle; turn off the sparkler; turn on the hoist; turn off the lighthouse; turn on the fanfare
    do not turn on the kettle; don't turn off the light; never switch on the fan; please do not turn on the sprinkler
    don't lock the gate; do not water the plants; I don't want the light on; you shouldn't turn off the fan
    don't turn down the volume; never set the brightness to 30; the kettle is on; the lights are off; the fan was off
    he turned on the kettle; where do I turn on the light; remind me to water the plants; did she lock the gate
    turn on the kettle at noon; turn off the fan when it is cold; turn off; the kettle; switch it off; water the lawn
    lock the car; set the clock to 9; set the speed to 40 percent; set the volume to silent; set brightness to lowest
    set the blind to 400 degrees; turn down the light; the brightness is down; switch to channel four; read my messages
    it looks like rain; see you tomorrow; turn back the clock; burn the light; run the fan; okay; how loud is it`),
  speakers: ['nicolas', 'theo', 'yweweler'],
  afterWake: ['', ...list('turn off the pump; feed the cat; please turn the fan on; tell me a joke; volume up')],
  notWake: list(`
    the computer is on; hey come back; hey what's up; say computer science; hey consumer; he computed it
    hey conductor; okay then; a commuter train; pay the tutor; hey there Rupert; have you seen my computer`),
};
