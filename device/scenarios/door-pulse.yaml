name: the door strike is released for half a second
profile: profiles/hall.yaml
steps:
  - say: open the door
  - expect: { pin: door, level: low, pulse: 500ms, tolerance: 100ms, within: 3s }
  - never: { pin: door, level: low, for: 2s }
  - check: { actuator: door, value: off }
