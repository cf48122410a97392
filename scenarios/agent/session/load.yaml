title: Load a session in a new process
exercises: [session.replay, session.replay-ids, session.context]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load
  - prompt: {model: [text]}
  - wait: turn_end
