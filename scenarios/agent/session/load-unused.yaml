title: Load a session that has had no prompt
since: 2
protocols: [1]
exercises: [session.load-unused, session.unprompted]
without_model: true
steps:
  - session: unused
  - prompt: {session: other, model: [text]}
  - wait: turn_end
  - close_stdin
  - wait: stored
  - restart
  - load: unused
