title: The provider fails once inside a 200 stream
since: 2
exercises: [error.recoverable]
steps:
  # An agent may ask again with no streaming, so that the reply comes whole and takes another path through it.
  - prompt: {model: [[text, stream_error], [thought, text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
