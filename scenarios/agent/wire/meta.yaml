title: A prompt has _meta that the agent does not know
exercises: [wire.meta]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {meta: {acp-conform/check: {nested: [1, null, text]}}, model: [text]}
  - wait: turn_end
