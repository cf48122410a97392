title: Resume a session in a new process
exercises: [session.resume, session.context]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - resume
  - prompt: {model: [text]}
  - wait: turn_end
