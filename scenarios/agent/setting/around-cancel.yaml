title: The model changes in mid-turn, the turn is cancelled, and the model and the mode change after it
exercises: [setting.usable, stop.cancelled, cancel.timely]
since: 2
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {model: [text, hold]}
  - wait: model_held
  - choose: model
  - cancel
  - wait: turn_end
  - choose: model
  - choose: mode
  - prompt: {model: [text]}
  - wait: turn_end
