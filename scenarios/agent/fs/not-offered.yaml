title: The model reads, writes and runs a command, and the client offers neither files nor terminals
exercises: [capability.respected]
steps:
  - prompt: {model: [read, write, run]}
  - wait: turn_end
