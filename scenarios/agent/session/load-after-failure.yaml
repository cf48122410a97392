title: Load a session whose last turn met a provider failure after a command
exercises: [session.replay, session.replay-settled, tool.history]
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [[{run: ok}], [{run: ok}, stream_error]]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load
  - prompt: {model: [text]}
  - wait: turn_end
