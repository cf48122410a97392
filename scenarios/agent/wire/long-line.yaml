title: A prompt on a line of four megabytes
exercises: [wire.long-line]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - prompt: {padding: 4000000, model: [text]}
  - wait: turn_end
