title: A prompt is sent again under its idempotency key
exercises: [prompt.idempotent]
protocols: [2]
without_model: true
steps:
  - prompt: {keyed: true, model: [text]}
  - wait: turn_end
  - resend
