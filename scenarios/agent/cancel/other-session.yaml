title: Two sessions are held, and one is cancelled
exercises: [stop.cancelled, stop.spurious-cancel, turn.completes]
steps:
  - session: kept
  - session: stopped
  - prompt: {session: stopped, turn: stopped, model: [text, hold, text]}
  - wait: model_held
  - prompt: {session: kept, turn: kept, model: [text, hold, text]}
  - wait: model_held
  - cancel: stopped
  - wait: {for: turn_end, turn: stopped}
  - release: kept
  - wait: {for: turn_end, turn: kept}
  - prompt: {model: [text]}
  - wait: turn_end
