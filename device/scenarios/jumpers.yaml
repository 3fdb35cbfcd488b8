# With --board this runs on real lines, given three jumpers (each through a 1 kΩ resistor):
#   17 to 5 and 6 to 13, to see the outputs; 16 to 24, to press the button.
name: a button and a command move real pins
profile: profiles/hall.yaml
wires: { light: 5, door: 13, bell: 16 }
steps:
  - press: bell
  - expect: { pin: light, level: high, within: 2s }
  - never: { pin: door, level: low, for: 500ms }

  - command: open_door
  - expect: { pin: door, level: low, pulse: 500ms, tolerance: 250ms, within: 5s }
  - check: { pin: light, level: high }
