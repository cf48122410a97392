title: Close a session in mid-turn
exercises: [session.close, stop.cancelled]
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - close
  - prompt: {session: next, model: [text]}
  - wait: turn_end
