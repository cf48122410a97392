title: The model and the mode change while a turn runs
exercises: [setting.usable]
since: 2
steps:
  - prompt: {model: [text, hold, text]}
  - wait: model_held
  - choose: model
  - choose: mode
  - release
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
