title: Load a session in a new process
since: 3
exercises: [session.replay, session.replay-ids, session.context]
without_model: true
steps:
  - open: {folder: project, linked: true}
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
