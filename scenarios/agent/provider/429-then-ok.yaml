title: The provider answers 429 once
exercises: [error.visible, stop.mapping]
steps:
  - prompt: {model: [[{http_error: 429}], [text]]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
