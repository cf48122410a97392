title: The client lists and loads sessions, though the agent did not advertise that
exercises: [capability.declared]
protocols: [1]
without_model: true
steps:
  - prompt: {model: [text]}
  - wait: turn_end
  - try_undeclared
