title: Cancel while the model is streaming
exercises: [stop.cancelled, usage.omitted, cancel.timely, cancel.quiet, cancel.stops-model]
without_model: true
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
