title: Set another mode, and the first again
exercises: [session.modes, session.mode-sync]
protocols: [1]
steps:
  - set_mode
