title: A cancel while the model reasons, and a prompt after it
since: 3
exercises: [stop.cancelled, provider.request]
steps:
  - prompt: {model: [thought, hold]}
  - wait: model_held
  - watch: 0.3
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
