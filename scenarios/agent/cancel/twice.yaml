title: Two cancels in one turn
exercises: [stop.cancelled, stop.spurious-cancel, turn.completes]
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - cancel
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
