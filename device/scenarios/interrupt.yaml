name: an interruption stops the reply at once
agent:
  answers:
    - when: tell me a story
      reply: Once upon a time there was a small board that wanted very much to talk.
steps:
  - say: tell me a story
  - expect: { state: speaking, within: 5s }
    as: story
  - wait: 800ms
    from: story
  - interrupt:
  - expect: { playback: { interrupted: true, min: 600ms, max: 1500ms }, within: 500ms }
  - expect: { state: idle, within: 1s }
  - never: { state: speaking, for: 3s }
