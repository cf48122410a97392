title: The service is overloaded inside a stream, once
since: 3
exercises: [error.visible]
steps:
  - prompt: {model: [[text, {stream_error: overloaded}], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
