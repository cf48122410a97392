title: The provider answers 401
exercises: [error.visible, error.recoverable, error.style]
steps:
  - prompt: {model: [{http_error: 401}]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
