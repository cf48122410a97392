title: A command exits with an error
exercises: [tool.finalized, tool.history, turn.completes]
steps:
  - prompt: {model: [[{run: fail}], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
