title: Close a session, and load it again in the same process
since: 2
exercises: [session.replay, session.context]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
  - close
  - load
  - prompt: {model: [text]}
  - wait: turn_end
