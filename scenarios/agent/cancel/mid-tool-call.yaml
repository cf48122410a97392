title: Cancel while the model is streaming a tool call's arguments
exercises: [stop.cancelled, tool.finalized]
steps:
  - prompt: {model: [text, {run: ok, partial: true}, hold, {cut: dropped}]}
  - wait: model_held
  # Not every agent shows a call this early, so there is no event to wait for.
  - watch: 0.5
  - cancel
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
