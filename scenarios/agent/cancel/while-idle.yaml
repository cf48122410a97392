title: A cancel with no turn running
exercises: [stop.spurious-cancel, turn.completes, wire.response]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - cancel
  - watch: 0.3
  - prompt: {model: [text]}
  - wait: turn_end
