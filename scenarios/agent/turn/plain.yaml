title: A plain reply
exercises: [turn.completes, turn.flushed, stop.spurious-cancel, wire.framing, wire.schema, wire.response]
without_model: true
steps:
  - prompt: {model: [thought, text, text]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
