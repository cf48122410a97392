title: The model reads, writes and runs a command, and the client offers neither files nor terminals
since: 3
exercises: [capability.respected]
steps:
  - prompt: {model: [{read: absolute, each: true}, {write: absolute, each: true}, run]}
  - wait: turn_end
