title: Load a session whose last turn failed with one tool call done and another cut off
exercises: [session.replay, session.replay-settled, tool.history]
steps:
  - prompt: {model: [[text, {run: fail}], [text]]}
  - wait: turn_end
  - prompt: {model: [[{run: ok}], [{run: ok, partial: true}, {cut: dropped}], [{http_error: 400}]]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load
  - prompt: {model: [text]}
  - wait: turn_end
