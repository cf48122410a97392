title: The stream fails while a command that it asked for runs
exercises: [tool.finalized, error.visible, error.recoverable, tool.history]
steps:
  - prompt: {model: [{run: long}, hold, stream_error]}
  - wait: command_running
  - release
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
