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
    switchTool('boiler'),
    switchTool('humidifier'),
    switchTool('bedroom_light'),
    levelTool('camera', 180),
    phraseTool('brew', 'make some coffee'),
    phraseTool('shut', 'close the curtains'),
  ],
  commands: pairs(`
    turn on the boiler = set_boiler true; switch off the boiler = set_boiler false; turn the boiler off = set_boiler false
    turn on the humidifier = set_humidifier true; please switch the humidifier off = set_humidifier false
    turn off the humidifier = set_humidifier false; turn on the bedroom light = set_bedroom_light true
    turn the bedroom light off = set_bedroom_light false; please switch on the light = set_light true
    turn off the light please = set_light false; switch the light on = set_light true; switch off the lights = set_light false
    turn on the fan please = set_fan true; please turn the fan on = set_fan true; please turn off the fan = set_fan false
    switch off the fan please = set_fan false; make some coffee = brew; please close the curtains = shut
    is the boiler on = get_state; is the fan off = get_state; is the humidifier off = get_state
    turn up the volume = increase_volume_default; decrease the volume = decrease_volume_default
    increase the brightness = increase_brightness_default; turn the brightness down = decrease_brightness_default
    set the brightness to 70 = set_brightness 70; set brightness to 18 = set_brightness 18
    set the brightness to 55 percent = set_brightness 55; set the brightness to 7 = set_brightness 7
    set brightness to 36 = set_brightness 36; set the brightness to 80 percent = set_brightness 80
    set the volume to 11 = set_volume 11; set volume to 40 = set_volume 40; set the volume to 95 percent = set_volume 95
    please set the volume to 60 = set_volume 60; set the volume to 27 = set_volume 27; set volume to 100 = set_volume 100
    set the camera to 30 degrees = set_camera 30; set the camera to 150 = set_camera 150
    set camera to 75 degrees = set_camera 75`),
  nearMisses: list(`
    turn on the cinema; turn off the grinder; switch on the generator; turn on the jukebox; turn the juicer off
    turn off the street lights; turn on the bathroom light; switch off the loudspeaker; turn on the extractor fan
    turn on the toilet; turn off the amplifier; turn on the internet; turn off the headlight; turn on the fantasy
    do not turn on the boiler; don't switch off the light; never turn on the fan; please do not turn off the humidifier
    don't close the curtains; do not make coffee; I don't need the fan on; we can't turn off the light
    don't turn up the brightness; do not set the volume to 40; the boiler is on; the fan is still on; the light was off
    they turned off the boiler; can somebody turn on the light; remind me to close the curtains; did he make some coffee
    turn on the boiler at seven; turn off the light after dinner; switch off; the boiler; turn that off; make some tea
    close the window; set the alarm to 6; set the heating to 20 percent; set the volume to soft; set brightness to darkest
    set the camera to 270 degrees; turn up the fan; the volume is down; switch to the other side; tell me the time
    it is getting dark; good night everyone; turn over the record; clean the light; fix the fan; hmm; how bright is it`),
  speakers: ['nicolas', 'theo', 'yweweler'],
  afterWake: ['', ...list('turn off the pump; feed the cat; please turn the fan on; tell me a joke; volume up')],
  notWake: list(`
    the computer is on; hey come back; hey what's up; say computer science; hey consumer; he computed it
    hey conductor; okay then; a commuter train; pay the tutor; hey there Rupert; have you seen my computer`),
};
