title: Two sessions are held, one is cancelled, and the other is let go first
exercises: [stop.spurious-cancel]
since: 2
steps:
  - session: kept
  - session: stopped
  - prompt: {session: stopped, turn: stopped, model: [text, hold, text]}
  - wait: model_held
  - prompt: {session: kept, turn: kept, model: [text, hold, text]}
  - wait: model_held
  - cancel: stopped
  # An agent with one cancel flag for all its sessions applies it to whichever turn wakes first.
  - watch: 0.3
  - release: kept
  - wait: {for: turn_end, turn: kept}
  - release: stopped
  - wait: {for: turn_end, turn: stopped}
