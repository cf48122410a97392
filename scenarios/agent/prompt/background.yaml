title: The model leaves a command running, which ends after the turn
exercises: [state.background, state.background-current, state.own-work]
protocols: [2]
steps:
  - prompt: {model: [{run: background}]}
  - wait: turn_end
  - finish_background
