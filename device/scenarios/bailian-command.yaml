name: a Bailian command sets the dimmer, and an agent's failure is reported
agent:
  protocol: bailian
  answers:
    - when: { contains: dim }
      commands: [{ name: set_brightness, params: { value: 30 } }]
      reply: Dimmed.
    - fail: the model is overloaded
steps:
  - type: dim the lights
  - expect: { command: set_brightness, params: { value: 30 } }
  - expect: { actuator: brightness, value: 30 }

  - type: and now brighter
  - expect: { error: any, message: { contains: overloaded } }
  - check: { actuator: brightness, value: 30 }
