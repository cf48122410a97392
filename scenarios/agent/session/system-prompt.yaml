title: A system prompt of text, and three that the agent may not support
exercises: [session.system-prompt]
without_model: true
steps:
  - instruct: main
  - prompt: {model: [text]}
  - wait: turn_end
  - instruct: {mode: override}
  - instruct: {mode: unknown}
  - instruct: {unknown_block: true}
