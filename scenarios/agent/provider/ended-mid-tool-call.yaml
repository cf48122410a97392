title: The body ends in the middle of a tool call
exercises: [tool.finalized, tool.truthful, error.visible]
steps:
  - prompt: {model: [text, {run: ok, partial: true}, {cut: ended}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
