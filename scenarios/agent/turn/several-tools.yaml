title: Commands in parallel and in rounds
exercises: [tool.finalized, tool.unique-id, tool.history, permission.scope, usage.accurate, turn.completes]
steps:
  - prompt: {model: [[{run: ok}, {run: ok}], [text, {run: ok}], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
