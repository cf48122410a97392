title: A cancel while the model streams
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - watch: 1
  - cancel
  - wait: turn_end
