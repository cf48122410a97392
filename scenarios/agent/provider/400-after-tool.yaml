title: The provider answers 400 after a command
exercises: [error.visible, error.recoverable, error.style, tool.finalized, tool.history]
steps:
  - prompt: {model: [[{run: ok}], [{http_error: 400}]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
