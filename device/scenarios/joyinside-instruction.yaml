name: a JoyInside Instruction goes through the profile's rules
profile: profiles/hall.yaml
agent:
  protocol: joyinside
  answers:
    - instruction: { action: lamp, state: on }
      reply: There you are.
    - instruction: { action: launch }
steps:
  - type: it is dark in here
  - expect: { actuator: light, value: on }
  - expect: { reply: There you are. }

  - type: do something else
  - expect: { error: unmatched_instruction }
  - never: { command: any }
