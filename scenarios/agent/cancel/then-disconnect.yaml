title: Cancel, and close stdin at once
exercises: [process.exits]
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - cancel
  - close_stdin
  - wait: exit
