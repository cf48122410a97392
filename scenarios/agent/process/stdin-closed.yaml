title: stdin closes while the model is streaming
exercises: [process.exits]
steps:
  - prompt: {model: [text, hold]}
  - wait: model_held
  - close_stdin
  - wait: exit
