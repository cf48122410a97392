title: One command, then a reply
exercises: [tool.finalized, tool.announced, tool.in-progress, tool.truthful, tool.history, usage.accurate, turn.completes]
steps:
  - prompt: {model: [[thought, text, {run: ok}], [thought, text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
