title: Cancel before the model has sent anything
exercises: [stop.cancelled, usage.omitted, cancel.stops-model]
steps:
  - prompt: {model: [hold]}
  - wait: model_held
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
