title: Cancel the second turn of a session
exercises: [stop.cancelled, usage.omitted, turn.completes]
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [text, hold]}
  - wait: model_held
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
