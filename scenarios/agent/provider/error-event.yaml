title: The provider fails inside a 200 stream
exercises: [error.visible, error.recoverable, error.style]
steps:
  - prompt: {model: [text, stream_error]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
