title: The provider answers 400
exercises: [error.visible, error.recoverable, error.style, usage.omitted]
steps:
  - prompt: {model: [{http_error: 400}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
