title: Load a session of sixty turns in a new process
since: 2
exercises: [session.replay]
steps:
  # More messages than a page of 100 holds.
  - converse: 60
  - close_stdin
  - wait: stored
  - restart
  - load
