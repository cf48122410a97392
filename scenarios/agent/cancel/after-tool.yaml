title: Cancel in the model request that follows a command
exercises: [stop.cancelled, tool.finalized, tool.history, cancel.stops-model]
steps:
  - prompt: {model: [[{run: ok}], [text, hold]]}
  - wait: model_held
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
