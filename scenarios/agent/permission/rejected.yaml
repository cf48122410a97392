title: The client rejects a command
exercises: [permission.respected, tool.finalized, tool.truthful, tool.history]
steps:
  - prompt: {permission: reject, model: [[{run: ok}], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
