name: buttons and a sensor
profile: profiles/hall.yaml
steps:
  - press: bell
  - expect: { actuator: light, value: on, within: 1s }

  - set: { input: talk, value: on }
  - say: turn off the light
  - set: { input: talk, value: off }
  - expect: { actuator: light, value: off, within: 2s }

  - set: { input: window, value: on }
  - type: is the window on
  - expect: { reply: { matches: window is (on|open) } }
